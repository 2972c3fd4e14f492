#include "format/tg/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 64, SHOWN_COLUMNS = 100 };

void lexer_fail(Lexer *lexer, const char *at, const char *format, ...) {
    va_list args;
    va_start(args, format);
    diag_vfail(lexer->graph->diag, FAIL_INPUT, format, args);
    va_end(args);
    lexer->blamed = at;
    graph_rethrow(lexer->graph);
}

void lexer_fail_expected(Lexer *lexer, const char *what) {
    Token token = lexer->token;
    if (token.kind == T_END || token.kind == T_NEWLINE)
        lexer_fail(lexer, token.start, "expected %s, but the %s ends", what,
                   token.kind == T_END ? "text" : "line");
    if (token.kind == T_STRING)
        lexer_fail(lexer, token.start, "expected %s, not a string", what);
    lexer_fail(lexer, token.start, "expected %s, not '%.*s'", what,
               token.length > 40 ? 40 : (int)token.length, token.start);
}

static bool continues_name(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '.';
}

static const char *skip_blanks(const Lexer *lexer, const char *at) {
    while (at < lexer->end) {
        if (*at == '#')
            while (at < lexer->end && *at != '\n')
                at++;
        else if (*at == ' ' || *at == '\t' || *at == '\r' || (*at == '\n' && lexer->depth > 0))
            at++;
        else
            break;
    }
    return at;
}

static const char *end_of_number(const char *at) {
    char exponent = at[0] == '0' && tolower((unsigned char)at[1]) == 'x' ? 'p' : 'e';
    while (continues_name(*at) ||
           ((*at == '+' || *at == '-') && tolower((unsigned char)at[-1]) == exponent))
        at++;
    return at;
}

static const char *end_of_string(Lexer *lexer, const char *start) {
    for (const char *at = start + 1; at < lexer->end && *at != '\n'; at++) {
        if (*at == *start)
            return at + 1;
        at += *at == '\\';
    }
    lexer_fail(lexer, start, "this string is not closed");
}

static Token scan(Lexer *lexer) {
    const char *start = skip_blanks(lexer, lexer->next), *stop = start + 1;
    TokenKind kind = T_SYMBOL;
    if (start == lexer->end)
        return (Token){T_END, start, 0};
    if (*start == '\n') {
        kind = T_NEWLINE;
    } else if (isdigit((unsigned char)*start) || (*start == '.' && isdigit((unsigned char)*stop))) {
        kind = T_NUMBER;
        stop = end_of_number(start);
    } else if (isalpha((unsigned char)*start) || *start == '_') {
        kind = T_NAME;
        while (continues_name(*stop))
            stop++;
    } else if (*start == '"' || *start == '\'') {
        kind = T_STRING;
        stop = end_of_string(lexer, start);
    } else if (str_starts_with(start, "...")) {
        stop = start + 3;
    } else if (str_starts_with(start, "//") || (strchr("<>=!", *start) && start[1] == '=')) {
        stop = start + 2;
    } else if (!isgraph((unsigned char)*start)) {
        lexer_fail(lexer, start,
                   "unexpected byte 0x%02x; a .tg file is UTF-8 text, and names are ASCII",
                   (unsigned char)*start);
    }
    return (Token){kind, start, (size_t)(stop - start)};
}

Token lexer_advance(Lexer *lexer) {
    Token taken = lexer->token;
    if (taken.kind == T_SYMBOL)
        lexer->depth += (strchr("([", *taken.start) != NULL) - (strchr(")]", *taken.start) != NULL);
    if (lexer->depth > MAX_DEPTH)
        lexer_fail(lexer, taken.start, "brackets nest more than %d deep", MAX_DEPTH);
    lexer->token = scan(lexer);
    lexer->next = lexer->token.start + lexer->token.length;
    return taken;
}

Token lexer_peek(const Lexer *lexer) {
    Lexer ahead = *lexer;
    const char *start = skip_blanks(lexer, lexer->next);
    if (start == lexer->end || *start == '"' || *start == '\'' || !isgraph((unsigned char)*start))
        return (Token){T_END, start, 0};
    return scan(&ahead);
}

void lexer_start(Lexer *lexer, Graph *graph, const char *text, size_t length) {
    *lexer = (Lexer){graph, text, text + length, text, .blamed = text};
    lexer_advance(lexer);
}

bool token_is(Token token, const char *spelling) {
    return token.length == strlen(spelling) && memcmp(token.start, spelling, token.length) == 0;
}

bool lexer_take(Lexer *lexer, const char *spelling) {
    if (!token_is(lexer->token, spelling))
        return false;
    lexer_advance(lexer);
    return true;
}

void lexer_expect(Lexer *lexer, const char *spelling) {
    if (!lexer_take(lexer, spelling))
        lexer_fail_expected(lexer, arena_printf(&lexer->graph->arena, "'%s'", spelling));
}

char *lexer_name(Lexer *lexer, const char *what) {
    if (lexer->token.kind != T_NAME)
        lexer_fail_expected(lexer, what);
    Token name = lexer_advance(lexer);
    return arena_strndup(&lexer->graph->arena, name.start, name.length);
}

char *lexer_word(Lexer *lexer) {
    if (lexer->token.kind != T_NAME)
        lexer_fail_expected(lexer, "a name");
    while (continues_name(*lexer->next) || *lexer->next == ':' || *lexer->next == '-')
        lexer->next++;
    lexer->token.length = (size_t)(lexer->next - lexer->token.start);
    return lexer_name(lexer, "a name");
}

static char unescape(Lexer *lexer, const char **at) {
    const char *escape = (*at)++;
    char letter = **at;
    if (letter == 'n' || letter == 't')
        return letter == 'n' ? '\n' : '\t';
    if (letter == '\\' || letter == '"' || letter == '\'')
        return letter;
    if (letter != 'x' || !isxdigit((unsigned char)escape[2]) || !isxdigit((unsigned char)escape[3]))
        lexer_fail(lexer, escape, "unknown escape; write a backslash as \\\\");
    *at += 2;
    return (char)strtol((const char[]){escape[2], escape[3], '\0'}, NULL, 16);
}

char *lexer_string(Lexer *lexer) {
    Token token = lexer->token;
    if (token.kind != T_STRING)
        lexer_fail_expected(lexer, "a string");
    char *string = arena_alloc(&lexer->graph->arena, token.length, 1), *next = string;
    for (const char *at = token.start + 1; at < token.start + token.length - 1; at++) {
        *next = *at;
        if (*at == '\\')
            *next = unescape(lexer, &at);
        if (*next++ == '\0')
            lexer_fail(lexer, at, "a string cannot hold a NUL");
    }
    lexer_advance(lexer);
    return string;
}

static bool read_integer(Lexer *lexer, Token token, bool is_negated, Arg *arg) {
    bool is_hex = token.length > 2 && tolower((unsigned char)token.start[1]) == 'x';
    char *stop;
    errno = 0;
    uint64_t magnitude = strtoull(token.start, &stop, is_hex ? 16 : 10);
    if (stop != token.start + token.length)
        return false;
    if (errno || (is_negated && magnitude > (uint64_t)INT64_MAX + 1))
        lexer_fail(lexer, lexer->token.start, "this integer does not fit in 64 bits");
    *arg = is_negated ? arg_int((int64_t)(0 - magnitude))
                      : arg_of_number(number_in_dtype(U64, (int64_t)magnitude));
    return true;
}

static Token without_underscores(Lexer *lexer) {
    Token token = lexer->token;
    if (!memchr(token.start, '_', token.length))
        return token;
    char *digits = arena_alloc(&lexer->graph->arena, token.length + 1, 1), *next = digits;
    for (const char *c = token.start; c < token.start + token.length; c++)
        if (*c != '_' || !isxdigit((unsigned char)c[1]))
            *next++ = *c;
    return (Token){T_NUMBER, digits, (size_t)(next - digits)};
}

Arg lexer_number(Lexer *lexer, bool is_negated) {
    Token token = without_underscores(lexer);
    Arg arg;
    if (!read_integer(lexer, token, is_negated, &arg)) {
        char *stop;
        double real = strtod(token.start, &stop) * (is_negated ? -1 : 1);
        bool is_imaginary = *stop == 'j';
        if (stop + is_imaginary != token.start + token.length)
            lexer_fail_expected(lexer, "a number");
        arg = is_imaginary ? arg_of_number(number_complex(0, real)) : arg_float(real);
    }
    lexer_advance(lexer);
    return arg;
}

static int count_characters(const char *from, const char *to) {
    int count = 0;
    for (; from < to; from++)
        count += (*from & 0xc0) != 0x80;
    return count;
}

void lexer_locate(const Lexer *lexer, const char *path, Diag *d) {
    const char *at = lexer->blamed, *line = lexer->text, *stop = at;
    int number = 1;
    for (const char *c = lexer->text; c < at; c++) {
        number += *c == '\n';
        line = *c == '\n' ? c + 1 : line;
    }
    while (stop < lexer->end && *stop != '\n' && *stop != '\r' && stop - at < SHOWN_COLUMNS)
        stop++;
    if (path)
        diag_prefix(d, "%s:%d:%d: ", path, number, count_characters(line, at) + 1);
    const char *shown = at - line > SHOWN_COLUMNS ? at - SHOWN_COLUMNS / 2 : line;
    ScopedText text = {0};
    text_puts_printable(&text, shown, (size_t)(stop - shown));
    diag_append(d, "\n  %s\n  %*s^", text_str(&text), count_characters(shown, at), "");
}
