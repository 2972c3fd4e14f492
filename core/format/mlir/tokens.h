/* tokens.h: the words of MLIR text. Anything may lie around the IR, so scanning never fails. */
#pragma once
#include "base/text.h"

typedef enum {
    WORD_END,
    WORD_BARE,   /* torch.aten.add, f32 */
    WORD_NUMBER, /* without a sign */
    WORD_VALUE,  /* %x, %3#1 */
    WORD_MARKED, /* @main, !torch.int, #loc3, ^bb0 */
    WORD_STRING,
    WORD_SYMBOL,
    WORD_DUMP, /* the rest of a line that says "IR Dump" */
} WordKind;

typedef struct Word {
    const char *start;
    size_t length;
    WordKind kind;
    int span; /* of an opening bracket: how many words on its partner is; else 0 */
} Word;

const Word *words_scan(Arena *arena, const char *text, size_t length); /* up to a WORD_END */
bool word_is(const Word *word, const char *spelling);
const Word *word_after(const Word *word); /* passes over brackets, and stays at the end */
/* The first with that spelling outside any further bracket, or NULL. */
const Word *word_find(const Word *from, const Word *to, const char *spelling);
/* What follows `name =` in the attributes there, or NULL. */
const Word *word_of_attribute(const Word *from, const Word *to, const char *name);
char *word_text(Arena *arena, const Word *word); /* a string loses its quotes and escapes */
