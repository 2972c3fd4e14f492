/* read_symbols.c: the names that torch.bind_symbolic_shape gives to sizes. */
#include "format/mlir/reader.h"

#include <stdlib.h>

Bindings read_bindings(Reader *r) {
    Bindings b = {0};
    const Word *body = r->function->body, *limit = body + body->span;
    for (const Word *at = body + 1; at < limit; at = word_after(at)) {
        bool is_symbol = word_is(at, "torch.symbolic_int");
        if (!is_symbol && !word_is(at, "torch.bind_symbolic_shape"))
            continue;
        Statement s = outline_statement(&r->scratch, at, limit);
        map_put(is_symbol ? &b.symbols : &b.shapes, &r->scratch,
                word_text(&r->scratch, is_symbol ? at - 2 : at + 1),
                arena_copy(&r->scratch, &s, 1, sizeof s));
    }
    return b;
}

static int64_t integer_attribute(const Statement *s, const char *name, int64_t otherwise) {
    const Word *word = word_of_attribute(s->rest, s->end, name);
    return word && word->kind == WORD_NUMBER ? strtoll(word->start, NULL, 10) : otherwise;
}

/* A number, or one of an affine map's s0, s1, ... False for anything else. */
static bool read_factor(Reader *r, const Bindings *b, const Statement *bind, const Word *at,
                        Size *factor) {
    *factor = size_of(strtoll(at->start + (at->kind != WORD_NUMBER), NULL, 10));
    if (at->kind == WORD_NUMBER)
        return true;
    const Statement *symbol =
        *at->start == 's' && factor->value >= 0 && factor->value < bind->operands.count - 1
            ? map_get(&b->symbols, word_text(&r->scratch, bind->operands.items[factor->value + 1]))
            : NULL;
    if (!symbol)
        return false;
    int64_t least = integer_attribute(symbol, "min_val", 0);
    int64_t most = integer_attribute(symbol, "max_val", INT64_MAX);
    int64_t usual = least > USUAL_SIZE ? least : most < USUAL_SIZE ? most : USUAL_SIZE;
    *factor = read_symbol(r, word_text(&r->scratch, symbol->rest), usual, NULL);
    return true;
}

bool read_bound_size(Reader *r, const Bindings *b, const char *tensor, int dim, Size *size) {
    const Statement *bind = map_get(&b->shapes, tensor);
    if (!bind)
        return false;
    const Word *map = word_find(bind->rest, bind->end, "affine_map");
    const Word *at = map ? word_find(map + 2, word_after(map + 1), "->") : NULL;
    const Word *end = at ? at + 1 + at[1].span : NULL;
    for (at = at ? at + 1 : NULL; at && dim > 0; dim--)
        at = word_find(at + 1, end, ",");
    Size term = size_of(1), factor;
    *size = size_of(0);
    for (; at && at + 2 <= end && read_factor(r, b, bind, at + 1, &factor); at += 2) {
        term = size_mul(term, factor);
        if (word_is(at + 2, "*"))
            continue;
        *size = size_add(*size, term);
        term = size_of(word_is(at + 2, "-") ? -1 : 1);
        if (!word_is(at + 2, "+") && !word_is(at + 2, "-"))
            return at + 2 == end || word_is(at + 2, ",");
    }
    return false;
}
