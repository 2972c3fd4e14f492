/* lexer.h: the words of .tg text. A line break ends a statement unless a bracket is open.
 * Errors are thrown in the graph being read. */
#pragma once
#include "ir/graph.h"

typedef enum { T_END, T_NEWLINE, T_NAME, T_NUMBER, T_STRING, T_SYMBOL } TokenKind;

typedef struct Token {
    TokenKind kind;
    const char *start;
    size_t length;
} Token;

typedef struct Lexer {
    Graph *graph;
    const char *text, *end, *next;
    Token token;        /* the one that has not been taken yet */
    const char *blamed; /* where the caret of an error goes */
    int depth;          /* of open brackets */
} Lexer;

void lexer_start(Lexer *lexer, Graph *graph, const char *text, size_t length);
Token lexer_advance(Lexer *lexer);    /* returns the token that it leaves behind */
Token lexer_peek(const Lexer *lexer); /* the one after the present one */
bool token_is(Token token, const char *spelling);
bool lexer_take(Lexer *lexer, const char *spelling);
void lexer_expect(Lexer *lexer, const char *spelling);
_Noreturn void lexer_fail_expected(Lexer *lexer, const char *what);
_Noreturn void lexer_fail(Lexer *lexer, const char *at, const char *format, ...) PRINTF_LIKE(3, 4);

/* These take the present token, and give text that lives in the graph's arena. */
char *lexer_name(Lexer *lexer, const char *what);
char *lexer_string(Lexer *lexer);
char *lexer_word(Lexer *lexer); /* everything up to the next space or comment */
Arg lexer_number(Lexer *lexer, bool is_negated);

/* Adds path:line:column, the line and a caret to the failure in `d`. With no path, only the latter.
 */
void lexer_locate(const Lexer *lexer, const char *path, Diag *d);
