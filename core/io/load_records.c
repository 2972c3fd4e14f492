/* load_records.c: recorded results in place of the custom ops that cannot be run. */
#include "io/formats.h"

#include "format/python/python.h"
#include "target/python/bridge.h"

static const Expectation *recorded_result(const Graph *graph, const Value *value) {
    VEC_EACH(expectation, graph->expectations)
        if (expectation->value == value)
            return expectation;
    return NULL;
}

static bool is_replaced_by_record(const Graph *graph, const Node *node) {
    bool is_recorded = op_is_custom(node->op);
    VEC_EACH(result, node->results)
        is_recorded = is_recorded && recorded_result(graph, *result);
    return is_recorded;
}

static Value *same_place(Value *old, void *map) {
    return ((Value **)map)[old->id];
}

static void copy_with_records(Graph *to, void *context) {
    const Graph *from = context;
    Value **map = ARENA_NEW(&to->arena, Value *, from->values.count);
    VEC_EACH(node, from->nodes) {
        const Node *copy =
            is_replaced_by_record(from, *node) ? NULL : graph_copy_node(to, *node, same_place, map);
        for (int i = 0; i < (*node)->results.count; i++) {
            const Value *old = (*node)->results.items[i];
            map[old->id] = copy ? copy->results.items[i] : NULL;
            if (copy)
                continue;
            Input input = {old->is_scalar ? ROLE_SCALAR : ROLE_INPUT,
                           .data = recorded_result(from, old)->data};
            map[old->id] = graph_add_input(
                to, &input, &(ResultType){old->dtype, old->is_scalar, value_shape(old)}, NULL);
            value_copy_identity(map[old->id], old);
        }
    }
    VEC_EACH(output, from->outputs)
        VEC_PUSH(&to->arena, to->outputs, *output ? map[(*output)->id] : NULL);
    VEC_EACH(expectation, from->expectations)
        if (!is_replaced_by_record(from, expectation->value->node))
            VEC_PUSH(
                &to->arena, to->expectations,
                (Expectation){map[expectation->value->id], graph_copy_data(to, expectation->data)});
}

Graph *without_custom_ops(Host *host, Graph *graph, Diag *d) {
    const Node *first = NULL;
    VEC_EACH(node, graph->nodes)
        if (!first && is_replaced_by_record(graph, *node))
            first = *node;
    if (!first || bridge_has_custom_ops(host))
        return graph;
    Graph *copy = graph_new_like(graph);
    graph_leave_out(copy,
                    (Unchecked){first->op->name,
                                "without --load-python, its recorded results serve as inputs"});
    bool ok = graph_try(copy, copy_with_records, graph, d);
    graph_release(graph);
    if (!ok)
        graph_release(copy);
    return ok ? copy : NULL;
}
