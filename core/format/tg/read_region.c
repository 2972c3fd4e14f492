/* read_region.c: `region body(x: f32[4]) { ... }`, a graph that an op takes as an argument. */
#include "format/tg/parser.h"

#include "ir/region.h"
#include <string.h>

static void read_parameter(Parser *p, Region *region) {
    Name name = parse_name(p);
    lexer_expect(&p->lexer, ":");
    Parameter parameter = {{parse_dtype(p)}, order_row_major()};
    ResultType *type = &parameter.type;
    type->is_scalar = !token_is(p->lexer.token, "[");
    if (!type->is_scalar)
        type->shape = parse_sizes(p);
    if (type->is_scalar && type->dtype != dtype_of_scalar(dtype_kind(type->dtype)))
        lexer_fail(&p->lexer, name.at, "a scalar is bool, i64, f64 or c128");
    if (!type->is_scalar && lexer_take(&p->lexer, "strides")) {
        Shape strides = parse_sizes(p);
        Layout layout = {.rank = type->shape.rank};
        shape_values(&strides, layout.strides);
        parameter.order = order_following(&type->shape, &layout, 1);
    }
    int64_t stand_in = type->is_scalar && lexer_take(&p->lexer, "=") ? parse_size(p).value : 0;
    p->lexer.blamed = name.at;
    define_name(p, name, arg_value(region_add_parameter(region, &parameter, stand_in)));
}

static bool is_at_output(const Lexer *lexer) {
    return token_is(lexer->token, "output") || token_is(lexer->token, "}") ||
           lexer->token.kind == T_END;
}

static void read_contents(Graph *graph, void *context) {
    Parser *p = context;
    Lexer *lexer = &p->lexer;
    lexer_expect(lexer, "(");
    while (!token_is(lexer->token, ")")) {
        read_parameter(p, graph->region);
        if (!lexer_take(lexer, ","))
            break;
    }
    lexer_expect(lexer, ")");
    lexer_expect(lexer, "{");
    for (finish_line(lexer); !is_at_output(lexer); finish_line(lexer)) {
        lexer->blamed = lexer->token.start;
        if (lexer_peek(lexer).kind == T_NAME)
            lexer_fail(lexer, lexer->blamed, "a region holds only ops, and then one `output` line");
        read_node(p);
    }
    lexer_expect(lexer, "output");
    do
        VEC_PUSH(&graph->arena, graph->outputs, parse_value_name(p));
    while (lexer_take(lexer, ","));
    finish_line(lexer);
    lexer_expect(lexer, "}");
}

void read_region(Parser *p) {
    Name name = parse_name(p);
    if (strchr(name.text, '.'))
        lexer_fail(&p->lexer, name.at, "the name of a region has no dot");
    Graph *outer = p->graph;
    Region *region = region_new(name.text);
    VEC_PUSH(&p->scratch, p->regions, region->graph);
    p->outer_names = p->names;
    p->names = (Map){0};
    p->graph = p->lexer.graph = region->graph;
    bool ok = graph_try(region->graph, read_contents, p, outer->diag);
    p->graph = p->lexer.graph = outer;
    p->names = p->outer_names;
    p->outer_names = (Map){0};
    if (!ok)
        graph_rethrow(outer);
    define_name(p, name, arg_region(region));
}

const Arg *look_outside_region(Parser *p, const char *name, const char *at) {
    const Arg *known = map_get(&p->outer_names, name);
    if (!known || known->kind != ARG_VALUE)
        return known;
    if (!known->value->has_size)
        lexer_fail(&p->lexer, at,
                   "a region sees only its parameters and the sizes; pass '%s' as an operand",
                   name);
    Arg size = arg_size(known->value->size);
    return arena_copy(&p->scratch, &size, 1, sizeof size);
}
