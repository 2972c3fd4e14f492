#include "format/python/graph_json.h"

#include "ir/original.h"
#include "ir/parameters.h"

static json_t *size_as_json(Size size) {
    static const char *const operators[] = {
        [SIZE_SUM] = "+",       [SIZE_PRODUCT] = "*", [SIZE_QUOTIENT] = "//",
        [SIZE_REMAINDER] = "%", [SIZE_LEAST] = "min", [SIZE_GREATEST] = "max"};
    Size a, b;
    SizeForm form = size_split(size, &a, &b);
    if (form == SIZE_CONSTANT)
        return json_integer(size.value);
    if (form == SIZE_SYMBOL)
        return json_pack("{s:I, s:s}", "size", size.value, "symbol", size_symbol_name(size));
    return json_pack("{s:I, s:s, s:[oo]}", "size", size.value, "operator", operators[form],
                     "operands", size_as_json(a), size_as_json(b));
}

/* JSON has no NaN and no infinities. */
static json_t *real_as_json(double real) {
    return json_sprintf("%a", real);
}

static json_t *arg_as_json(Arg arg) {
    json_t *list = arg.kind == ARG_LIST ? json_array() : NULL;
    for (int i = 0; list && i < arg.count; i++)
        json_array_append_new(list, arg_as_json(arg.items[i]));
    switch (arg.kind) {
    case ARG_VALUE:
        return value_is_just_a_size(arg.value) ? size_as_json(arg.value->size)
                                               : json_pack("{s:s}", "value", arg.value->name);
    case ARG_BOOL:
        return json_boolean(arg.flag);
    case ARG_INT:
        return size_as_json(arg.size);
    case ARG_FLOAT:
        return json_pack("{s:o}", "real", real_as_json(arg.re));
    case ARG_COMPLEX:
        return json_pack("{s:o, s:o}", "real", real_as_json(arg.re), "imaginary",
                         real_as_json(arg.im));
    case ARG_STRING:
        return json_string_nocheck(arg.string);
    case ARG_DTYPE:
        return json_string(dtype_name(arg.dtype));
    case ARG_FORMAT:
        return json_string(memory_format_names[arg.format]);
    default:
        return list ? list : json_null();
    }
}

static json_t *value_as_json(const Value *value) {
    json_t *shape = json_array(), *strides = json_array();
    for (int dim = 0; dim < value->rank; dim++) {
        json_array_append_new(shape, size_as_json(value->shape[dim]));
        json_array_append_new(strides, json_integer(value->strides[dim].value));
    }
    const Input *input = value->node->input;
    return json_pack("{s:s, s:s, s:o, s:o, s:b, s:b, s:b}", "name", value->name, "dtype",
                     dtype_name(value->dtype), "shape", shape, "strides", strides, "is_scalar",
                     value->is_scalar, "is_constant", input && input->role == ROLE_CONST,
                     "is_on_host", value->node->is_on_host);
}

static json_t *values_as_json(Value *const *values, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, value_as_json(values[i]));
    return list;
}

static json_t *node_as_json(const Node *node) {
    json_t *args = json_object();
    for (int i = 0; i < node->op->params.count; i++) {
        char place[16];
        snprintf(place, sizeof place, "%d", i);
        const char *name = node->op->params.items[i].name;
        json_object_set_new(args, name ? name : place, arg_as_json(node->args[i]));
    }
    return json_pack("{s:i, s:s, s:s, s:o, s:o}", "id", node->id, "op", node->op->name, "source",
                     node_name(node->source), "args", args, "results",
                     values_as_json(node->results.items, node->results.count));
}

json_t *graph_as_json(const Graph *graph, const ValueList *parameters) {
    json_t *nodes = json_array(), *outputs = json_array();
    VEC_EACH(node, graph->nodes)
        if (!(*node)->input && !node_gives_just_sizes(*node))
            json_array_append_new(nodes, node_as_json(*node));
    VEC_EACH(output, graph->outputs)
        json_array_append_new(outputs, arg_as_json(arg_value(*output)));
    return json_pack("{s:o, s:o, s:o}", "inputs",
                     values_as_json(parameters->items, parameters->count), "nodes", nodes,
                     "outputs", outputs);
}

static json_t *references_as_json(const ValueList *values) {
    json_t *list = json_array();
    VEC_EACH(value, *values)
        json_array_append_new(list, arg_as_json(arg_value(*value)));
    return list;
}

static json_t *original_as_json(const Node *node) {
    const Original *original = node->original;
    json_t *results = json_array();
    VEC_EACH(result, original->results)
        if (*result)
            json_array_append_new(results, value_as_json(*result));
    return json_pack("{s:i, s:o, s:O, s:{s:o, s:o}, s:o}", "id", node->id, "op",
                     json_string_nocheck(original->label), "source",
                     json_object_get(json_array_get(results, 0), "name"), "args", "operands",
                     references_as_json(&original->operands), "text",
                     json_string_nocheck(original->text), "results", results);
}

json_t *originals_as_json(const Graph *graph, const ValueList *inputs, const ValueList *outputs) {
    json_t *nodes = json_array();
    VEC_EACH(node, graph->nodes)
        if ((*node)->original)
            json_array_append_new(nodes, original_as_json(*node));
    return json_pack("{s:o, s:o, s:o, s:s, s:o}", "inputs",
                     values_as_json(inputs->items, inputs->count), "nodes", nodes, "outputs",
                     references_as_json(outputs), "language", graph_language(graph), "path",
                     json_string_nocheck(graph->path ? graph->path : ""));
}
