#include "lower/row_reuse.h"

enum { MOST_INSTRUCTIONS = 512 }; /* the search for twins is quadratic */

typedef struct Keeper {
    Instr **twin; /* by id: the first instruction of an earlier loop that computes the same */
    bool *is_needed, *is_kept;
    bool keeps_loads, apply;
} Keeper;

static const Instr *first_like(const Keeper *k, const Instr *instr) {
    return instr && k->twin[instr->id] ? k->twin[instr->id] : instr;
}

static bool computes_same(const Keeper *k, const Instr *a, const Instr *b) {
    bool is_same = a->kind == b->kind && a->prim == b->prim && a->dtype == b->dtype &&
                   a->buffer == b->buffer && size_same(a->size, b->size) &&
                   a->index.count == b->index.count && size_same(a->index.offset, b->index.offset);
    for (int i = 0; is_same && i < COUNT_OF(a->in); i++)
        is_same = first_like(k, a->in[i]) == first_like(k, b->in[i]);
    for (int i = 0; is_same && i < a->index.count; i++)
        is_same = first_like(k, a->index.terms[i].atom) == first_like(k, b->index.terms[i].atom) &&
                  size_same(a->index.terms[i].factor, b->index.terms[i].factor);
    return is_same;
}

static Instr *find_twin(const Keeper *k, const Block *earlier, const Instr *instr) {
    VEC_EACH(other, *earlier)
        if (instr_gives_value(instr) && computes_same(k, *other, instr))
            return *other;
    return NULL;
}

static bool is_worth_keeping(const Keeper *k, const Instr *instr) {
    return k->keeps_loads ? instr->kind >= I_LOAD : instr->kind == I_APPLY && instr->prim >= P_EXP;
}

static void need_operands(Keeper *k, const Instr *instr) {
    for (int i = 0; i < COUNT_OF(instr->in); i++)
        if (instr->in[i])
            k->is_needed[instr->in[i]->id] = true;
    for (int i = 0; i < instr->index.count; i++)
        k->is_needed[instr->index.terms[i].atom->id] = true;
}

static void recall_in(Keeper *k, Block *loop) {
    for (int i = loop->count - 1; i >= 0; i--) {
        Instr *instr = loop->items[i], *twin = k->twin[instr->id];
        k->is_needed[instr->id] |= !twin;
        if (k->is_needed[instr->id] && twin && is_worth_keeping(k, instr)) {
            k->is_kept[twin->id] = true;
            twin->is_kept |= k->apply;
            if (k->apply)
                *instr =
                    (Instr){I_RECALL, instr->id, instr->dtype, instr->node, true, .kept = twin};
        } else if (k->is_needed[instr->id]) {
            need_operands(k, instr);
        }
    }
    int count = 0;
    VEC_EACH(instr, *loop)
        if (!k->apply || k->is_needed[(*instr)->id])
            loop->items[count++] = *instr;
    loop->count = count;
}

int keep_across_loops(Kernel *kernel, bool keeps_loads, bool apply) {
    int all = kernel->nest->all.count, kept = 0;
    if (all > MOST_INSTRUCTIONS)
        return 0;
    ScopedArena arena = {0};
    Keeper k = {ARENA_NEW(&arena, Instr *, all), ARENA_NEW(&arena, bool, all),
                ARENA_NEW(&arena, bool, all), keeps_loads, apply};
    Block earlier = {0};
    VEC_EACH(loop, kernel->nest->body) {
        if ((*loop)->kind != I_LOOP)
            continue;
        VEC_EACH(instr, (*loop)->body)
            k.twin[(*instr)->id] = find_twin(&k, &earlier, *instr);
        VEC_EACH(instr, (*loop)->body)
            if (!k.twin[(*instr)->id])
                VEC_PUSH(&arena, earlier, *instr);
        recall_in(&k, &(*loop)->body);
    }
    for (int id = 0; id < all; id++)
        kept += k.is_kept[id];
    return kept;
}
