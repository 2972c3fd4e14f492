/* spelling.c: Python's ways to say what a .tg file says, for lines that are pasted from there. */
#include "format/tg/parser.h"

#include <string.h>

static const char *without_prefix(const char *name, const char *prefix) {
    return str_starts_with(name, prefix) ? name + strlen(prefix) : name;
}

bool python_dtype(const char *name, DType *dtype) {
    static const char *const nicknames[DTYPE_COUNT] = {
        [I16] = "short", [I32] = "int",    [I64] = "long",   [F16] = "half",
        [F32] = "float", [F64] = "double", [C64] = "cfloat", [C128] = "cdouble"};
    const char *bare = without_prefix(name, "torch.");
    for (*dtype = 0; *dtype < DTYPE_COUNT; ++*dtype)
        if (str_equal(bare, dtypes[*dtype].long_name) ||
            (bare != name && str_equal(bare, nicknames[*dtype])))
            return true;
    return false;
}

bool python_literal(const char *word, Arg *arg) {
    static const char *const words[][2] = {{"True", "true"}, {"False", "false"}, {"None", "none"}};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (str_equal(word, words[i][0]))
            return arg_from_word(words[i][1], arg);
    *arg = arg_dtype(BOOL);
    if (python_dtype(word, &arg->dtype))
        return true;
    const char *bare = without_prefix(without_prefix(word, "torch."), "math.");
    return bare != word && arg_from_word(bare, arg);
}

bool python_conversion(const char *name, const Arguments *arguments, Arg *result) {
    if (arguments->values.count != 1)
        return false;
    Arg given = *result = arguments->values.items[0];
    if (str_equal(name, "torch.Size"))
        return given.kind == ARG_LIST;
    if (!str_equal(name, "float") || given.kind != ARG_STRING)
        return false;
    bool is_word = arg_from_word(given.string + strspn(given.string, "+-"), result);
    result->re = is_word && *given.string == '-' ? -result->re : result->re;
    return is_word && result->kind == ARG_FLOAT;
}

const char *python_op_name(const char *name) {
    if (str_starts_with(name, "torch.ops."))
        return without_prefix(name + strlen("torch.ops."), "aten.");
    return op_find(without_prefix(name, "torch.")) ? without_prefix(name, "torch.") : name;
}

static void skip_to_end_of_argument(Lexer *lexer) {
    int depth = lexer->depth;
    while (lexer->token.kind != T_END &&
           (lexer->depth > depth || (!token_is(lexer->token, ",") && !token_is(lexer->token, ")"))))
        lexer_advance(lexer);
}

bool python_skip_placement(Parser *p, const char *keyword) {
    Token value = p->lexer.token;
    bool is_placement = str_is_listed(" device pin_memory ", keyword) ||
                        (str_equal(keyword, "layout") && token_is(value, "torch.strided")) ||
                        (str_equal(keyword, "requires_grad") && token_is(value, "False"));
    if (is_placement)
        skip_to_end_of_argument(&p->lexer);
    return is_placement;
}

void python_skip_releases(Parser *p) {
    Lexer *lexer = &p->lexer;
    if (!lexer_take(lexer, ";") || lexer->token.kind != T_NAME)
        return;
    while (!lexer_take(lexer, "None")) {
        if (lexer->token.kind != T_NAME || !token_is(lexer_peek(lexer), "="))
            lexer_fail(lexer, lexer->token.start,
                       "a line has one statement; only `x = None` may follow a `;`");
        lexer_advance(lexer);
        lexer_advance(lexer);
    }
}
