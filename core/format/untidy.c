#include "format/untidy.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

static void replace(Text *text, Text *by) {
    text_free(text);
    *text = *by;
}

/* ICU names it from the first bytes. A mere guess could misread UTF-8, so it does not count. */
static const char *encoding_of(const Text *text) {
    enum { SAMPLE = 32, CERTAIN = 100 };
    UErrorCode error = U_ZERO_ERROR;
    UCharsetDetector *detector = ucsdet_open(&error);
    int32_t length = text->length < SAMPLE ? (int32_t)text->length : SAMPLE;
    ucsdet_setText(detector, text_str(text), length, &error);
    const UCharsetMatch *match = ucsdet_detect(detector, &error);
    bool is_certain = match && ucsdet_getConfidence(match, &error) == CERTAIN;
    const char *name = is_certain ? ucsdet_getName(match, &error) : "UTF-8";
    ucsdet_close(detector);
    return name;
}

static bool convert(Text *text, const char *encoding) {
    UErrorCode error = text->length < INT32_MAX / 2 ? U_ZERO_ERROR : U_INPUT_TOO_LONG_ERROR;
    UConverter *converter = ucnv_open(encoding, &error);
    ucnv_setToUCallBack(converter, UCNV_TO_U_CALLBACK_STOP, NULL, NULL, NULL, &error);
    char *converted = mem_alloc(2 * text->length);
    int32_t length =
        ucnv_toAlgorithmic(UCNV_UTF8, converter, converted, (int32_t)(2 * text->length),
                           text->chars, (int32_t)text->length, &error);
    ucnv_close(converter);
    text_truncate(text, 0);
    text_append(text, converted, U_SUCCESS(error) ? (size_t)length : 0);
    free(converted);
    return U_SUCCESS(error);
}

bool untidy_decode(Text *text, const char *path, Diag *d) {
    static const char mark[] = "\xef\xbb\xbf";
    const char *encoding = encoding_of(text);
    if (!str_equal(encoding, "UTF-8") && !convert(text, encoding))
        return diag_fail(d, "%s starts as %s text, but is damaged or is not text", path, encoding);
    if (strlen(text_str(text)) < text->length)
        return diag_fail(d, "%s is not text in UTF-8 or UTF-16: it has a zero byte", path);
    size_t kept = 0;
    for (size_t i = str_starts_with(text_str(text), mark) ? strlen(mark) : 0; i < text->length;
         i++) {
        if (text->chars[i] == '\r' && text->chars[i + 1] == '\n')
            continue;
        text->chars[kept++] = text->chars[i] == '\r' ? '\n' : text->chars[i];
    }
    text_truncate(text, kept);
    return true;
}

/* The length of the terminal's colour code at `at`, or 0. */
static size_t colour_code_length(const char *at) {
    size_t length = str_starts_with(at, "\033[") ? 2 + strspn(at + 2, "0123456789;") : 0;
    return length && at[length] == 'm' ? length + 1 : 0;
}

/* Gives the length of what `*plain` stands for. */
static size_t straightened(const char *at, const char **plain) {
    static const char *const pairs[][2] = {
        {"\u00a0", " "}, {"\u202f", " "}, {"\u3000", " "},  {"\u200b", ""},   {"\ufeff", ""},
        {"\u2018", "'"}, {"\u2019", "'"}, {"\u201c", "\""}, {"\u201d", "\""}, {"\u2212", "-"}};
    if (colour_code_length(at)) {
        *plain = "";
        return colour_code_length(at);
    }
    bool is_other_space = str_starts_with(at, "\xe2\x80") && (unsigned char)at[2] >= 0x80 &&
                          (unsigned char)at[2] <= 0x8a;
    *plain = is_other_space ? " " : NULL;
    for (int i = 0; i < COUNT_OF(pairs) && *at & 0x80; i++) {
        if (str_starts_with(at, pairs[i][0])) {
            *plain = pairs[i][1];
            return strlen(pairs[i][0]);
        }
    }
    return is_other_space ? 3 : 1;
}

/* A typographic quote ends only a string that one has begun. */
static const char *straighten_line(Text *out, const char *at) {
    char quote = '\0';
    bool is_typographic = false;
    for (size_t length; *at && *at != '\n'; at += length) {
        const char *plain;
        length = straightened(at, &plain);
        char meant = plain ? *plain : *at;
        bool ends_string = quote && meant == quote && (!plain || is_typographic);
        length += quote && *at == '\\' && at[1] && at[1] != '\n';
        if (plain && (!quote || ends_string))
            text_puts(out, plain);
        else
            text_append(out, at, length);
        is_typographic = quote ? is_typographic : plain != NULL;
        quote = ends_string ? '\0' : !quote && (meant == '"' || meant == '\'') ? meant : quote;
    }
    return at;
}

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

static bool is_quoted_reply(const char *text) {
    for (const char *line = text; *(line += strspn(line, " \t\n")); line = next_line(line))
        if (*line != '>')
            return false;
    return true;
}

static bool is_plain_ascii(const char *text) {
    while (*text && *text != '\033' && !(*text & 0x80))
        text++;
    return !*text;
}

void untidy_straighten(Text *text) {
    const char *margin = is_quoted_reply(text_str(text)) ? "> \t" : "";
    if (!*margin && is_plain_ascii(text_str(text)))
        return;
    Text plain = {0};
    for (const char *at = text_str(text); *at; at += *at == '\n') {
        at = straighten_line(&plain, at + strspn(at, margin));
        text_puts(&plain, *at ? "\n" : "");
    }
    replace(text, &plain);
}

static bool is_fence(const char *line) {
    line += strspn(line, " \t>");
    return str_starts_with(line, "```") || str_starts_with(line, "~~~");
}

typedef struct Block {
    const char *start, *end;
} Block;

static bool has_line_with(Block block, const char *word) {
    for (const char *line = block.start; word && line < block.end; line = next_line(line))
        if (str_starts_with(line + strspn(line, " \t>"), word))
            return true;
    return !word;
}

/* One without its second fence runs to the end. Starts at NULL when there is none. */
static Block block_after(const char *line, const char *word) {
    while (*line) {
        bool opens = is_fence(line);
        Block block = {line = next_line(line)};
        while (opens && *line && !is_fence(line))
            line = next_line(line);
        block.end = line;
        if (opens && has_line_with(block, word))
            return block;
        line = opens ? next_line(line) : line;
    }
    return (Block){0};
}

int untidy_count_blocks(const Text *text, const char *word) {
    int count = 0;
    for (Block block = block_after(text_str(text), word); block.start;
         block = block_after(next_line(block.end), word))
        count++;
    return count;
}

void untidy_keep_block(Text *text, const char *word, int number) {
    Block block = block_after(text_str(text), word);
    while (block.start && --number > 0)
        block = block_after(next_line(block.end), word);
    if (!block.start)
        return;
    Text kept = {0};
    for (const char *line = text->chars; line < block.start; line = next_line(line))
        text_puts(&kept, "\n");
    text_append(&kept, block.start, (size_t)(block.end - block.start));
    replace(text, &kept);
}
