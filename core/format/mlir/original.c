#include "format/mlir/original.h"

#include <string.h>

bool is_literal_statement(const Statement *s) {
    return str_equal(s->op, "torch.vtensor.literal") && s->results.count == 1;
}

const Word *type_at_place(const Word *list, const Word *end, int place) {
    const Word *at = list && word_is(list, "(") ? list + 1 : list;
    for (; at && place > 0; place--) {
        at = word_find(at, end, ",");
        at = at ? at + 1 : NULL;
    }
    return at && at < end ? at : NULL;
}

const Word *type_end(const Word *type) {
    return word_is(type + 1, "<") ? word_after(type + 1) : type + 1;
}

static bool is_of_known_dialect(const Word *word) {
    const char *name = word->start + (word->kind != WORD_BARE);
    return str_starts_with(name, "torch.") || str_starts_with(name, "func.");
}

bool text_is_harmless(const MlirText *mlir, int dump, const Word *from, const Word *to) {
    ScopedArena arena = {0};
    for (const Word *at = from; at < to; at++) {
        bool is_op =
            at->kind == WORD_STRING && word_is(at + 1, "(") && !word_is(at - 1, "torch.operator");
        bool has_dialect = (at->kind == WORD_BARE || at->kind == WORD_MARKED) &&
                           memchr(at->start, '.', at->length);
        if (*at->start == '@' ? !outline_function(mlir, dump, word_text(&arena, at))
                              : (is_op || has_dialect) && !is_of_known_dialect(at))
            return false;
        if (word_is(at, "\"func.func\"") || word_is(at, "module"))
            return false;
    }
    return true;
}
