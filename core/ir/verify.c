#include "ir/verify.h"

static bool is_defined_before(const Graph *graph, const Value *value, int node_id) {
    return value->graph == graph && value->id < graph->values.count &&
           graph->values.items[value->id] == value && value->node->id < node_id;
}

static bool stays_in_storage(const Value *value) {
    Layout layout = value_layout(value);
    int64_t first = layout.offset, last = layout.offset;
    for (int dim = 0; dim < layout.rank; dim++) {
        int64_t reach = layout.shape[dim] > 1 ? layout.strides[dim] * (layout.shape[dim] - 1) : 0;
        *(reach < 0 ? &first : &last) += reach;
    }
    return layout_count(&layout) == 0 || (first >= 0 && last < value_count(value->root).value);
}

static bool verify_node(const Graph *graph, const Node *node, bool must_be_functional, Diag *d) {
    VEC_EACH(operand, node->operands)
        if (!is_defined_before(graph, *operand, node->id))
            return diag_fail(d, "'%s' uses '%s', which is not defined before it", node_name(node),
                             value_name(*operand));
    VEC_EACH(result, node->results)
        if (value_count(*result).value > 0 && !stays_in_storage(*result))
            return diag_fail(d, "'%s' reaches outside its storage", value_name(*result));
    if (must_be_functional && node->op->functional)
        return diag_fail(d, "'%s' is the in-place op %s, but mutation has been removed by now",
                         node_name(node), node->op->name);
    return true;
}

bool graph_verify(const Graph *graph, bool must_be_functional, Diag *d) {
    VEC_EACH(node, graph->nodes)
        if (!verify_node(graph, *node, must_be_functional, d))
            return false;
    VEC_EACH(output, graph->outputs)
        if (*output && !is_defined_before(graph, *output, graph->nodes.count))
            return diag_fail(d, "the output '%s' is not defined", value_name(*output));
    VEC_EACH(update, graph->updates)
        if (!is_defined_before(graph, update->contents, graph->nodes.count) ||
            value_count(update->contents).value != value_count(update->input).value)
            return diag_fail(d, "the final contents of '%s' do not fit it",
                             value_name(update->input));
    return true;
}
