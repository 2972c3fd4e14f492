/* subscript.c: Python's indexing, x[0, 2:5, none, ...], as calls of select, slice and unsqueeze. */
#include "format/tg/parser.h"

typedef struct Subscript {
    enum { PICK, RANGE, NEW_DIM, ELLIPSIS } kind;
    Arg bounds[3];
    const char *at;
} Subscript;

static Arg parse_bound(Parser *p, Arg otherwise) {
    Token token = p->lexer.token;
    if (token_is(token, ":") || token_is(token, ",") || token_is(token, "]"))
        return otherwise;
    return arg_size(parse_size(p));
}

static Subscript parse_one(Parser *p) {
    Subscript s = {.at = p->lexer.token.start, .bounds[2] = arg_int(1)};
    if (lexer_take(&p->lexer, "..."))
        return (Subscript){ELLIPSIS};
    if (lexer_take(&p->lexer, "none") || lexer_take(&p->lexer, "None"))
        return (Subscript){NEW_DIM, .at = s.at};
    s.bounds[0] = parse_bound(p, ARG_NOTHING);
    for (int i = 1; i < 3 && lexer_take(&p->lexer, ":"); i++) {
        s.kind = RANGE;
        s.bounds[i] = parse_bound(p, s.bounds[i]);
    }
    if (s.kind == PICK && s.bounds[0].kind == ARG_NONE)
        lexer_fail_expected(&p->lexer, "an index");
    return s;
}

static Value *apply(Parser *p, Value *x, int dim, const Subscript *s) {
    static const struct {
        const char *op;
        int bounds;
    } calls[] = {[PICK] = {"select", 1}, [RANGE] = {"slice", 3}, [NEW_DIM] = {"unsqueeze", 0}};
    Arguments arguments = {0};
    arguments_add(&arguments, &p->scratch, NULL, arg_value(x));
    arguments_add(&arguments, &p->scratch, NULL, arg_int(dim));
    for (int i = 0; i < calls[s->kind].bounds; i++)
        arguments_add(&arguments, &p->scratch, NULL, s->bounds[i]);
    p->lexer.blamed = s->at;
    return node_result(graph_call(p->graph, calls[s->kind].op, &arguments, NULL));
}

Value *parse_subscript(Parser *p, Value *x) {
    VEC(Subscript) subscripts = {0};
    const char *at = lexer_advance(&p->lexer).start;
    int untouched = x->rank, dim = 0;
    do {
        VEC_PUSH(&p->scratch, subscripts, parse_one(p));
        untouched -= VEC_LAST(subscripts).kind <= RANGE;
    } while (lexer_take(&p->lexer, ","));
    lexer_expect(&p->lexer, "]");
    if (untouched < 0)
        lexer_fail(&p->lexer, at, "too many indices for %s", value_type_text(x));
    VEC_EACH(s, subscripts) {
        if (s->kind != ELLIPSIS)
            x = apply(p, x, dim, s);
        dim += s->kind == ELLIPSIS ? untouched : s->kind != PICK;
        untouched = s->kind == ELLIPSIS ? 0 : untouched;
    }
    return x;
}
