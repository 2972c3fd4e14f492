/* copy.c: carrying nodes from one graph to another. The copy shares only tensors with its model. */
#include "ir/control.h"

Graph *graph_new_like(const Graph *model) {
    Graph *graph = graph_new();
    Arena *arena = &graph->arena;
    graph->target = arena_strdup(arena, model->target);
    graph->path = arena_strdup(arena, model->path);
    graph->oracle = model->oracle;
    graph->is_lowered = model->is_lowered;
    graph->last_serial = model->last_serial;
    graph->last_seed = model->last_seed;
    VEC_EACH(option, model->options)
        VEC_PUSH(arena, graph->options,
                 (Option){arena_strdup(arena, option->name),
                          arg_copy(arena, option->value, NULL, NULL)});
    return graph;
}

Arg *node_copy_args(Graph *graph, const Node *node, ValueMap *replace, void *context) {
    Arg *args = ARENA_NEW(&graph->arena, Arg, node->op->params.count);
    for (int i = 0; i < node->op->params.count; i++) {
        const Param *param = &node->op->params.items[i];
        bool is_from_runs = param->is_own && node_is_control(node);
        args[i] = is_from_runs ? param->default_value
                               : arg_copy(&graph->arena, node->args[i], replace, context);
    }
    return args;
}

void value_copy_identity(Value *to, const Value *from) {
    value_set_name(to, from->name);
    if (from->has_size && (from->is_found || to->node->input || to->graph->is_lowered)) {
        to->has_size = true;
        to->is_found = from->is_found;
        to->size = from->size;
    }
}

static ResultType type_of(const Value *value) {
    return (ResultType){value->dtype, value->is_scalar, value_shape(value)};
}

static Node *copy_input(Graph *graph, const Node *node, Value *storage) {
    const Value *value = node_result(node);
    ResultType type = type_of(value);
    Placement placement = {storage, shape_from(value->strides, value->rank), value->offset};
    return graph_add_input(graph, node->input, &type, storage ? &placement : NULL)->node;
}

static Node *copy_opaque(Graph *graph, const Node *node, const Arg *args) {
    ResultType *types = ARENA_NEW(&graph->arena, ResultType, node->results.count);
    for (int i = 0; i < node->results.count; i++)
        types[i] = type_of(node->results.items[i]);
    return graph_add_opaque(graph, node->op, args, types, node->results.count);
}

/* Later nodes hold the data-dependent sizes as numbers, so other data must not change them. */
static void require_same_found_sizes(Graph *graph, const Node *copy, const Node *node) {
    bool are_same = true;
    for (int i = 0; i < node->found_sizes.count; i++)
        are_same &= size_same(copy->found_sizes.items[i], node->found_sizes.items[i]);
    for (int i = 0; i < node->results.count; i++) {
        if (node->results.items[i]->is_found) {
            Value *scalar = copy->results.items[i];
            scalar->has_size = false;
            are_same &= value_as_size(scalar, graph).value == node->results.items[i]->size.value;
        }
    }
    graph_require(graph, are_same, "%s now finds another size", node_name(node));
}

static Node *with_remarks(Graph *graph, Node *copy, const Node *node) {
    copy->overload = arena_strdup(&graph->arena, node->overload);
    copy->origin = (Origin){arena_strdup(&graph->arena, node->origin.file), node->origin.line};
    copy->is_typed = node->is_typed;
    if (node->home)
        node_set_home(copy, node->home);
    return copy;
}

Node *graph_add_like(Graph *graph, const Node *node, const Arg *args, FoundSizes *found) {
    Node *copy = node_prim(node) == P_OPAQUE ? copy_opaque(graph, node, args)
                                             : graph_add(graph, node->op, args, found);
    graph_require(graph, copy->results.count == node->results.count,
                  "%s now gives another number of results", node_name(node));
    return with_remarks(graph, copy, node);
}

Node *graph_copy_node(Graph *graph, const Node *node, ValueMap *replace, void *context) {
    const Arg *args = node_copy_args(graph, node, replace, context);
    int found_count = node->found_sizes.count;
    FoundSizes found = {.sizes = {node->found_sizes.items, found_count, found_count}};
    const char **names = ARENA_NEW(&graph->arena, const char *, found_count);
    if (!graph->is_lowered) { /* its operands may hold other data now */
        for (int i = 0; i < found_count; i++)
            names[i] = size_symbol_name(node->found_sizes.items[i]);
        found = (FoundSizes){.names = names, .name_count = found_count};
    }
    if (node->runs.count) /* other data may well make a loop endless */
        graph->nesting.most_nodes = graph->nodes.count + 4 * node->id + 1024;
    Node *copy = node->input ? with_remarks(graph, copy_input(graph, node, args[0].value), node)
                             : graph_add_like(graph, node, args, &found);
    for (int i = 0; i < node->results.count; i++)
        value_copy_identity(copy->results.items[i], node->results.items[i]);
    if (!graph->is_lowered)
        require_same_found_sizes(graph, copy, node);
    return copy;
}

static Value *same_place(Value *old, void *graph) {
    return ((Graph *)graph)->values.items[old->id];
}

void graph_copy_nodes(Graph *to, const Graph *from) {
    control_follow_path(to, from);
    VEC_EACH(node, from->nodes)
        if (!(*node)->run)
            graph_copy_node(to, *node, same_place, to);
}
