#include "ir/size_store.h"

#include "base/map.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_TO_COLLECT = 256 };

/* The block holds a polynomial, or an atom with its text and its key. */
typedef struct Entry {
    void *block;
    const char *key; /* of an atom; a polynomial is its own */
} Entry;

static struct Store {
    Arena arena;
    Map atoms, polynomials;
    VEC(Entry) entries; /* each after those that it is made of */
    int survivors;      /* of the last collection */
} store;

static void enter(Entry entry) {
    VEC_PUSH(&store.arena, store.entries, entry);
    if (entry.key)
        map_put(&store.atoms, &store.arena, entry.key, entry.block);
    else
        map_put_bytes(&store.polynomials, &store.arena, entry.block, polynomial_bytes(entry.block),
                      entry.block);
}

const Atom *store_atom(Atom atom) {
    ScopedText key = {0};
    text_printf(&key, "%s=%" PRId64 " %p %p", atom.text, atom.value, (void *)atom.a.expression,
                (void *)atom.b.expression);
    Atom *unique = map_get(&store.atoms, key.chars);
    if (!unique) {
        size_t text_bytes = strlen(atom.text) + 1;
        unique = mem_alloc(sizeof atom + text_bytes + key.length + 1);
        char *text = (char *)(unique + 1);
        *unique = atom;
        unique->text = memcpy(text, atom.text, text_bytes);
        enter((Entry){unique, memcpy(text + text_bytes, key.chars, key.length)});
    }
    return unique;
}

const Polynomial *store_polynomial(const Polynomial *p) {
    Polynomial *unique = map_get_bytes(&store.polynomials, p, polynomial_bytes(p));
    if (!unique) {
        unique = memcpy(mem_alloc(sizeof *p), p, polynomial_bytes(p));
        enter((Entry){unique});
    }
    return unique;
}

struct SizeKeeper {
    Arena arena;
    Map kept; /* by address */
};

static bool is_kept(const SizeKeeper *keeper, const void *block) {
    return !block || map_get_bytes(&keeper->kept, (const void *)&block, sizeof block);
}

static void keep(SizeKeeper *keeper, const void *block) {
    map_put_bytes(&keeper->kept, &keeper->arena, (const void *)&block, sizeof block, keeper);
}

static void keep_symbol(Size symbol, void *keeper) {
    keep(keeper, symbol.expression->terms[0].factors[0]);
}

void size_keep(SizeKeeper *keeper, Size size) {
    size_each_symbol(size, keep_symbol, keeper);
}

static bool is_made_of_kept(const SizeKeeper *keeper, const Entry *entry) {
    const Atom *atom = entry->block;
    const Polynomial *p = entry->block;
    if (entry->key)
        return atom->kind == SYMBOL
                   ? is_kept(keeper, atom)
                   : is_kept(keeper, atom->a.expression) && is_kept(keeper, atom->b.expression);
    for (const Term *term = p->terms; term < p->terms + p->count; term++)
        for (const Atom *const *factor = term->factors; *factor; factor++)
            if (!is_kept(keeper, *factor))
                return false;
    return true;
}

void size_collect(void (*keep_all)(SizeKeeper *keeper)) {
    if (store.entries.count < 2 * store.survivors + LEAST_TO_COLLECT)
        return;
    SizeKeeper keeper = {0};
    keep_all(&keeper);
    struct Store old = store;
    store = (struct Store){0};
    VEC_EACH(entry, old.entries) {
        if (is_made_of_kept(&keeper, entry)) {
            keep(&keeper, entry->block);
            enter(*entry);
        } else {
            free(entry->block);
        }
    }
    store.survivors = store.entries.count;
    arena_release(&old.arena);
    arena_release(&keeper.arena);
}
