#include "base/text.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void reserve(Text *text, size_t more) {
    if (text->chars && text->length + more < text->capacity)
        return;
    text->capacity = (text->length + more) * 2 + 64;
    text->chars = mem_resize(text->chars, text->capacity);
}

void text_append(Text *text, const char *chars, size_t length) {
    reserve(text, length);
    if (length)
        memcpy(text->chars + text->length, chars, length);
    text->length += length;
    text->chars[text->length] = '\0';
}

void text_puts(Text *text, const char *string) {
    text_append(text, string, strlen(string));
}

void text_vprintf(Text *text, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    reserve(text, 128);
    size_t room = text->capacity - text->length;
    size_t length = (size_t)vsnprintf(text->chars + text->length, room, format, args);
    if (length >= room) {
        reserve(text, length);
        vsnprintf(text->chars + text->length, length + 1, format, again);
    }
    text->length += length;
    va_end(again);
}

void text_printf(Text *text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    text_vprintf(text, format, args);
    va_end(args);
}

static bool is_control(char c) {
    return (unsigned char)c < 0x20 || c == 0x7f;
}

/* U+0080 to U+009F, which some terminals obey as they do an escape. */
static bool is_in_wide_control(const char *string, size_t place, size_t length) {
    const unsigned char *at = (const unsigned char *)string + place;
    return (at[0] == 0xc2 && place + 1 < length && (at[1] & 0xe0) == 0x80) ||
           (place > 0 && at[-1] == 0xc2 && (at[0] & 0xe0) == 0x80);
}

void text_quote(Text *text, const char *string) {
    text_puts(text, "\"");
    for (const char *c = string; *c; c++) {
        if (*c == '"' || *c == '\\')
            text_printf(text, "\\%c", *c);
        else if (is_control(*c) || is_in_wide_control(string, (size_t)(c - string), SIZE_MAX))
            text_printf(text, "\\x%02x", (unsigned char)*c);
        else
            text_append(text, c, 1);
    }
    text_puts(text, "\"");
}

void text_puts_printable(Text *text, const char *string, size_t length) {
    for (size_t i = 0; i < length; i++) {
        bool is_unsafe = is_control(string[i]) || is_in_wide_control(string, i, length);
        const char *shown = string[i] == '\t' ? " " : is_unsafe ? "?" : &string[i];
        text_append(text, shown, 1);
    }
}

void text_puts_lines(Text *text, const char *string) {
    for (const char *line = string; *line;) {
        size_t length = strcspn(line, "\n");
        text_puts_printable(text, line, length);
        line += length;
        if (*line)
            text_append(text, line++, 1);
    }
}

const char *text_str(const Text *text) {
    return text->chars ? text->chars : "";
}

void text_truncate(Text *text, size_t length) {
    if (length < text->length) {
        text->length = length;
        text->chars[length] = '\0';
    }
}

char *text_move_to(Text *text, Arena *arena) {
    char *copy = arena_strndup(arena, text_str(text), text->length);
    text_free(text);
    return copy;
}

void text_free(Text *text) {
    free(text->chars);
    *text = (Text){0};
}

bool str_equal(const char *a, const char *b) {
    return a == b || (a && b && strcmp(a, b) == 0);
}

bool str_starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool str_ends_with(const char *string, const char *suffix) {
    size_t length = strlen(string), tail = strlen(suffix);
    return length >= tail && strcmp(string + length - tail, suffix) == 0;
}

bool str_is_listed(const char *list, const char *word) {
    size_t length = strlen(word);
    for (const char *at = list; length && (at = strstr(at, word)); at++)
        if (at > list && at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

const char *plural(long long count) {
    return count == 1 ? "" : "s";
}

enum { LONGEST_WORD = 64 };

static int smaller(int a, int b) {
    return a < b ? a : b;
}

/* Edit distance in which swapping two neighbours counts as one edit. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = smaller(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = smaller(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = smaller(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_offer(Suggestion *suggestion, const char *candidate) {
    size_t word_length = strlen(suggestion->word), length = strlen(candidate);
    if (word_length > LONGEST_WORD || length > LONGEST_WORD)
        return;
    int distance = edit_distance(suggestion->word, (int)word_length, candidate, (int)length);
    bool is_close = distance <= 1 + (int)word_length / 4 && distance < (int)word_length;
    if (is_close && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *str_from_line(const char *text, long number) {
    for (; text && number > 1; number--) {
        const char *end = strchr(text, '\n');
        text = end ? end + 1 : NULL;
    }
    return text;
}

void text_quote_for_shell(Text *text, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:,";
    const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
    text_puts(text, quote);
    for (const char *c = word; *c; c++)
        text_append(text, *c == '\'' ? "'\\''" : c, *c == '\'' ? 4 : 1);
    text_puts(text, quote);
}
