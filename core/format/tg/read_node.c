/* read_node.c: the statement that calls an op: names and types, `=`, the call. */
#include "format/tg/parser.h"

#include <string.h>

static bool is_new_size_name(Parser *p) {
    Token token = p->lexer.token, after = lexer_peek(&p->lexer);
    return token.kind == T_NAME && (token_is(after, ",") || token_is(after, "]")) &&
           !map_get_bytes(&p->names, token.start, token.length) &&
           !map_get_bytes(&p->outer_names, token.start, token.length);
}

static void parse_written_type(Parser *p, Binder *binder) {
    Shape *shape = &binder->type.shape;
    binder->type_at = p->lexer.token.start;
    binder->type.dtype = parse_dtype(p);
    binder->type.is_scalar = !lexer_take(&p->lexer, "[");
    if (binder->type.is_scalar)
        return;
    while (!token_is(p->lexer.token, "]") && shape->rank < MAX_RANK) {
        if (is_new_size_name(p))
            binder->new_sizes[shape->rank++] = parse_name(p);
        else
            shape->dim[shape->rank++] = parse_size(p);
        if (!lexer_take(&p->lexer, ","))
            break;
    }
    lexer_expect(&p->lexer, "]");
    if (lexer_take(&p->lexer, "strides"))
        binder->strides = parse_sizes(p);
}

static Binders parse_binders(Parser *p) {
    Binders binders = {0};
    do {
        Binder binder = {parse_name(p)};
        if (lexer_take(&p->lexer, ":"))
            parse_written_type(p, &binder);
        VEC_PUSH(&p->scratch, binders, binder);
    } while (lexer_take(&p->lexer, ","));
    return binders;
}

static FoundSizes names_for_found_sizes(Parser *p, const Binders *binders) {
    VEC(const char *) names = {0};
    VEC_EACH(binder, *binders) {
        for (int dim = 0; dim < binder->type.shape.rank; dim++) {
            const char *name = binder->new_sizes[dim].text;
            VEC_EACH(earlier, names)
                name = str_equal(*earlier, name) ? NULL : name;
            if (name)
                VEC_PUSH(&p->scratch, names, name);
        }
    }
    return (FoundSizes){.names = names.items, .name_count = names.count};
}

Node *add_opaque(Parser *p, const char *name, const Arguments *arguments, const Binders *binders) {
    Graph *graph = p->graph;
    ResultType *types = ARENA_NEW(&p->scratch, ResultType, binders->count);
    for (int i = 0; i < binders->count; i++) {
        graph_require(graph, binders->items[i].type_at, "write the type of each opaque result");
        types[i] = binders->items[i].type;
    }
    graph_require(graph, names_for_found_sizes(p, binders).name_count == 0,
                  "an opaque op cannot bind a size; declare it with `size`");
    int count = arguments->values.count;
    Arg args = arg_copy(&graph->arena, arg_list(arguments->values.items, count), NULL, NULL);
    return graph_add_opaque(graph, op_opaque(name, arguments->keywords.items, count), args.items,
                            types, binders->count);
}

/* Release 1.0 had no u64, and wrote i64 for the state of flash attention's generator. */
bool tg_names_dtype_of(DType written, const Value *value) {
    return written == value->dtype || (written == I64 && value->dtype == U64 &&
                                       strstr(value->node->op->name, "flash_attention"));
}

static void check_written_type(Parser *p, Binder *binder, const Value *value) {
    ResultType *type = &binder->type;
    if (binder->strides.rank > 0)
        lexer_fail(&p->lexer, binder->type_at, "only inputs and `auto` ops are given strides");
    for (int dim = 0; dim < type->shape.rank && dim < value->rank; dim++) {
        Name name = binder->new_sizes[dim];
        if (!name.text)
            continue;
        if (!map_get(&p->names, name.text))
            define_name(p, name, arg_size(value->shape[dim]));
        type->shape.dim[dim] = ((const Arg *)map_get(&p->names, name.text))->size;
    }
    Shape shape = value_shape(value);
    if (!tg_names_dtype_of(type->dtype, value) || !shape_equal(&type->shape, &shape) ||
        (type->is_scalar && !value->is_scalar))
        lexer_fail(&p->lexer, binder->type_at, "the written type is %s%s, but %s gives %s",
                   dtype_name(type->dtype),
                   type->is_scalar ? "" : shape_text(p->graph, &type->shape), value->node->op->name,
                   value_type_text(value));
    value->node->is_typed = true;
}

Value *call_on(Parser *p, const char *name, Value *x, const char *keyword, Arg other) {
    Arguments arguments = {0};
    arguments_add(&arguments, &p->scratch, NULL, arg_value(x));
    arguments_add(&arguments, &p->scratch, keyword, other);
    return node_result(graph_call(p->graph, name, &arguments, NULL));
}

/* A node writes to one tensor at most, so _foreach_add_ is _foreach_add and a copy_ for each. */
static bool is_foreach_write(const char *name) {
    return strstr(name, "_foreach_") && (str_ends_with(name, "_") || strstr(name, "_."));
}

static const char *functional_name(Parser *p, const char *name) {
    if (!is_foreach_write(name))
        return name;
    const char *mark = str_ends_with(name, "_") ? strrchr(name, '_') : strstr(name, "_.");
    return arena_printf(&p->scratch, "%.*s%s", (int)(mark - name), name, mark + 1);
}

static Value *written_back(Parser *p, const Node *node, int place) {
    graph_require(p->graph, node->args[0].kind == ARG_LIST, "there is no list to write to");
    Value *self = node->args[0].items[place].value, *result = node->results.items[place];
    graph_require(p->graph, dtype_kind(result->dtype) <= dtype_kind(self->dtype),
                  "a %s result cannot be written to %s", dtype_name(result->dtype),
                  value_type_text(self));
    value_set_serial_name(result, value_name(self));
    return call_on(p, "copy_", self, NULL, arg_value(result));
}

void read_node(Parser *p) {
    Binders binders = parse_binders(p);
    lexer_expect(&p->lexer, "=");
    bool has_word = lexer_peek(&p->lexer).kind == T_NAME;
    bool is_opaque = has_word && lexer_take(&p->lexer, "opaque");
    bool is_auto = has_word && !is_opaque && lexer_take(&p->lexer, "auto");
    Name op = {.at = p->lexer.token.start};
    op.text = python_op_name(lexer_name(&p->lexer, "an op"));
    if (!token_is(p->lexer.token, "("))
        lexer_fail_expected(&p->lexer, "a call of an op, as in add(x, 1)");
    Arguments arguments = parse_arguments(p);
    python_skip_releases(p);
    FoundSizes found = names_for_found_sizes(p, &binders);
    p->lexer.blamed = op.at;
    if (is_auto) {
        read_auto_node(p, op.text, &arguments, &binders);
        return;
    }
    int first = p->graph->nodes.count;
    Node *node = is_opaque ? add_opaque(p, op.text, &arguments, &binders)
                           : graph_call(p->graph, functional_name(p, op.text), &arguments, &found);
    if (node->results.count != binders.count)
        lexer_fail(&p->lexer, binders.items[0].name.at, "%s gives %d result%s, but %d %s named",
                   op.text, node->results.count, plural(node->results.count), binders.count,
                   binders.count == 1 ? "is" : "are");
    for (int i = 0; i < binders.count; i++) {
        if (binders.items[i].type_at)
            check_written_type(p, &binders.items[i], node->results.items[i]);
        bool is_written = !is_opaque && is_foreach_write(op.text);
        define_name(p, binders.items[i].name,
                    arg_value(is_written ? written_back(p, node, i) : node->results.items[i]));
    }
    parse_origin(p, node);
    parse_original(p, node);
    for (int id = first; id < p->graph->nodes.count; id++)
        if (!p->graph->nodes.items[id]->origin.file)
            p->graph->nodes.items[id]->origin = node->origin;
}
