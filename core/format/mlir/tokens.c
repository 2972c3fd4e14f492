#include "format/mlir/tokens.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char dump_mark[] = "IR Dump ", own_comment[] = "// tgdb.";

static const char *end_of_name(const char *at, const char *more) {
    while (isalnum((unsigned char)*at) || (*at && strchr(more, *at)))
        at++;
    return at;
}

static const char *end_of_number(const char *at) {
    const char *stop = end_of_name(at, ".");
    bool has_signed_exponent =
        at[1] != 'x' && tolower((unsigned char)stop[-1]) == 'e' && (*stop == '+' || *stop == '-');
    return has_signed_exponent ? end_of_name(stop + 1, "") : stop;
}

static const char *end_of_string(const char *at) {
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        at += *at == '\\' && at[1];
    return at + (*at == '"');
}

static Word word_until(WordKind kind, const char *start, const char *stop) {
    return (Word){start, (size_t)(stop - start), kind};
}

static Word scan(const char *at) {
    if (*at == '"')
        return word_until(WORD_STRING, at, end_of_string(at));
    if (isdigit((unsigned char)*at))
        return word_until(WORD_NUMBER, at, end_of_number(at));
    if (isalpha((unsigned char)*at) || *at == '_')
        return word_until(WORD_BARE, at, end_of_name(at, "_.$"));
    if (*at == '%')
        return word_until(WORD_VALUE, at, end_of_name(at + 1, "_.$-#"));
    if (*at && strchr("@!#^", *at))
        return word_until(WORD_MARKED, at,
                          at[1] == '"' ? end_of_string(at + 1) : end_of_name(at + 1, "_.$"));
    bool is_arrow = (*at == '-' || *at == '=') && at[1] == '>';
    return word_until(WORD_SYMBOL, at, at + 1 + is_arrow);
}

typedef VEC(Word) Words;
typedef VEC(int) Places;

/* A `<` may be a comparison, so any other closing bracket gives it up. */
static void pair_brackets(Words *words, Places *open, Arena *arena) {
    static const char openers[] = "([{<", closers[] = ")]}>";
    int place = words->count - 1;
    const Word *word = &words->items[place];
    if (word->kind != WORD_SYMBOL || !*word->start)
        return;
    if (strchr(openers, *word->start))
        VEC_PUSH(arena, *open, place);
    const char *closer = strchr(closers, *word->start);
    while (closer && *closer != '>' && open->count && *words->items[VEC_LAST(*open)].start == '<')
        open->count--;
    Word *opener = closer && open->count ? &words->items[VEC_LAST(*open)] : NULL;
    if (opener && *opener->start == openers[closer - closers])
        opener->span = place - open->items[--open->count];
}

const Word *words_scan(Arena *arena, const char *text, size_t length) {
    Words words = {0};
    Places open = {0};
    for (const char *at = text; (at += strspn(at, " \t\r\n")) < text + length;) {
        if (str_starts_with(at, own_comment)) {
            at += strlen("// ");
        } else if (str_starts_with(at, "//") || str_starts_with(at, "*** ")) {
            const char *stop = at + strcspn(at, "\r\n");
            const char *dump = memmem(at, (size_t)(stop - at), dump_mark, strlen(dump_mark));
            if (dump)
                VEC_PUSH(arena, words, word_until(WORD_DUMP, dump + strlen(dump_mark), stop));
            open.count = dump ? 0 : open.count;
            at = stop;
        } else {
            VEC_PUSH(arena, words, scan(at));
            pair_brackets(&words, &open, arena);
            at += VEC_LAST(words).length;
        }
    }
    for (int spare = 0; spare < 8; spare++) /* so that a look ahead needs no check */
        VEC_PUSH(arena, words, (Word){text + length});
    return words.items;
}

bool word_is(const Word *word, const char *spelling) {
    return word->length == strlen(spelling) && memcmp(word->start, spelling, word->length) == 0;
}

const Word *word_after(const Word *word) {
    return word->kind == WORD_END ? word : word + word->span + 1;
}

const Word *word_find(const Word *from, const Word *to, const char *spelling) {
    for (; from < to && from->kind != WORD_END; from = word_after(from))
        if (word_is(from, spelling))
            return from;
    return NULL;
}

const Word *word_of_attribute(const Word *from, const Word *to, const char *name) {
    for (; from < to; from++)
        if (word_is(from, name) && word_is(from + 1, "="))
            return from + 2;
    return NULL;
}

char *word_text(Arena *arena, const Word *word) {
    if (word->kind != WORD_STRING)
        return arena_strndup(arena, word->start, word->length);
    char *text = arena_alloc(arena, word->length, 1), *next = text;
    for (const char *at = word->start + 1; at < word->start + word->length - 1; at++) {
        if (*at == '\\' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            *next++ = (char)strtol((const char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        } else {
            at += *at == '\\';
            *next++ = *at;
        }
    }
    return text;
}
