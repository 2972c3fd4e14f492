/* names.c: the small pieces that every statement has: names, dtypes and origins. */
#include "format/tg/parser.h"

static void require_new_name(Parser *p, Name name) {
    if (tg_is_reserved(name.text))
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
    if (!dtype_from_name(name.text, &dtype) && !python_dtype(name.text, &dtype))
        lexer_fail(&p->lexer, name.at,
                   "unknown dtype '%s'; there are bool u8 i8 i16 i32 i64 f16 bf16 f32 f64 c64 c128",
                   name.text);
    return dtype;
}
