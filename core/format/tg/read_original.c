/* read_original.c: the clause `as LANGUAGE(LABEL, [OPERANDS], [RESULTS], TEXT, SEAL)` after a call.
 */
#include "format/tg/parser.h"

#include "ir/original.h"

static ValueList parse_values(Parser *p) {
    ValueList values = {0};
    lexer_expect(&p->lexer, "[");
    while (!token_is(p->lexer.token, "]")) {
        VEC_PUSH(&p->graph->arena, values, parse_value_name(p));
        if (!lexer_take(&p->lexer, ","))
            break;
    }
    lexer_expect(&p->lexer, "]");
    lexer_expect(&p->lexer, ",");
    return values;
}

void parse_original(Parser *p, Node *node) {
    if (!lexer_take(&p->lexer, "as"))
        return;
    Original *original = ARENA_NEW(&p->graph->arena, Original, 1);
    const char *at = p->lexer.token.start;
    original->language = lexer_name(&p->lexer, "a format, such as onnx");
    if (!str_is_listed(" onnx mlir stablehlo ", original->language))
        lexer_fail(&p->lexer, at, "no format named '%s' keeps its nodes", original->language);
    lexer_expect(&p->lexer, "(");
    original->label = lexer_string(&p->lexer);
    lexer_expect(&p->lexer, ",");
    original->operands = parse_values(p);
    original->results = parse_values(p);
    original->text = lexer_string(&p->lexer);
    if (lexer_take(&p->lexer, ","))
        p->seal = lexer_string(&p->lexer);
    lexer_expect(&p->lexer, ")");
    bool has_own = false;
    VEC_EACH(result, original->results) {
        has_own |= *result && (*result)->node == node;
        if (*result && ((*result)->node->input || (*result)->is_scalar))
            lexer_fail(&p->lexer, at, "'%s' is no tensor from an op", value_name(*result));
    }
    if (!has_own)
        lexer_fail(&p->lexer, at, "`as` must follow the op that gives one of its results");
    node->original = original;
}

void check_seal(Parser *p) {
    if (p->seal && !str_equal(p->seal, tg_seal(p->graph, &p->scratch)))
        VEC_EACH(node, p->graph->nodes)
            (*node)->original = NULL;
}
