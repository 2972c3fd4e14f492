/* text.h: a growing string, and helpers for plain ones. A zeroed Text is empty. */
#pragma once
#include "base/mem.h"
#include <stdarg.h>

typedef struct Text {
    char *chars;
    size_t length, capacity;
} Text;

void text_append(Text *text, const char *chars, size_t length);
void text_puts(Text *text, const char *string);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vprintf(Text *text, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* In double quotes, with quotes, backslashes and control characters escaped. */
void text_quote(Text *text, const char *string);
void text_quote_for_shell(Text *text, const char *word); /* only if it needs that */
/* Replaces control characters, so that a stranger's text cannot drive a terminal. */
void text_puts_printable(Text *text, const char *string, size_t length);
void text_puts_lines(Text *text, const char *string); /* the same, but keeps line breaks */
const char *text_str(const Text *text);               /* never NULL; valid until the next change */
void text_truncate(Text *text, size_t length);
char *text_move_to(Text *text, Arena *arena); /* frees the Text */
void text_free(Text *text);
#define ScopedText RELEASED_BY(text_free) Text

bool str_equal(const char *a, const char *b);             /* NULL equals only NULL */
const char *str_from_line(const char *text, long number); /* from 1; NULL past the end */
bool str_starts_with(const char *string, const char *prefix);
bool str_ends_with(const char *string, const char *suffix);
bool str_is_listed(const char *list, const char *word); /* in " a b c " */
const char *plural(long long count);                    /* "" or "s" */

/* Finds the closest of several candidates to a misspelt word. Start with {.word = ...}. */
typedef struct Suggestion {
    const char *word;
    const char *best; /* NULL while nothing is close */
    int distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);
