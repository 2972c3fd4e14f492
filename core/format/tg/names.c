/* names.c: the small pieces that every statement has: names, dtypes and origins. */
#include "format/tg/parser.h"

/* The format is older than the shell dtypes, so a value may have the name of one, and hide it. */
bool tg_may_be_defined(const char *name) {
    DType dtype;
    return !tg_is_reserved(name) || (dtype_from_name(name, &dtype) && dtype_has(dtype, SHELL));
}

static void require_new_name(Parser *p, Name name) {
    if (!tg_may_be_defined(name.text))
        lexer_fail(&p->lexer, name.at, "'%s' is a reserved word; choose another name", name.text);
    if (map_get(&p->names, name.text))
        lexer_fail(&p->lexer, name.at, "'%s' is already defined", name.text);
}

Name parse_name(Parser *p) {
    Name name = {.at = p->lexer.token.start};
    name.text = lexer_name(&p->lexer, "a name");
    return name;
}

void define_name(Parser *p, Name name, Arg meaning) {
    if (str_equal(name.text, "_"))
        return;
    require_new_name(p, name);
    map_put(&p->names, &p->scratch, name.text,
            arena_copy(&p->scratch, &meaning, 1, sizeof meaning));
    if (meaning.kind == ARG_VALUE)
        value_set_name(meaning.value, name.text);
}

static Home parse_home(Parser *p) {
    if (lexer_take(&p->lexer, "cpu"))
        return HOME_HOST;
    if (!lexer_take(&p->lexer, "device"))
        lexer_fail_expected(&p->lexer, "'cpu' or 'device'");
    return HOME_DEVICE;
}

void parse_origin(Parser *p, Node *node) {
    if (!node->input && lexer_take(&p->lexer, "on"))
        node_set_home(node, parse_home(p));
    if (!lexer_take(&p->lexer, "@"))
        return;
    node->origin.file = lexer_string(&p->lexer);
    if (lexer_take(&p->lexer, ":"))
        node->origin.line = (int)(parse_size(p).value & INT32_MAX);
}

DType parse_dtype(Parser *p) {
    Name name = {.at = p->lexer.token.start};
    name.text = lexer_name(&p->lexer, "a dtype");
    DType dtype;
    if (dtype_from_name(name.text, &dtype) || python_dtype(name.text, &dtype))
        return dtype;
    Text all = {0};
    for (dtype = 0; dtype < DTYPE_COUNT; dtype++)
        text_printf(&all, " %s", dtype_name(dtype));
    lexer_fail(&p->lexer, name.at, "unknown dtype '%s'; there are%s", name.text,
               text_move_to(&all, &p->scratch));
}
