#include "ir/parameters.h"

ValueList graph_parameters(const Graph *graph, Arena *arena) {
    bool *is_used = ARENA_NEW(arena, bool, graph->values.count);
    VEC_EACH(node, graph->nodes)
        VEC_EACH(operand, (*node)->operands)
            is_used[(*operand)->id] |= !(*node)->input;
    VEC_EACH(output, graph->outputs)
        if (*output)
            is_used[(*output)->id] = true;
    ValueList parameters = {0};
    VEC_EACH(value, graph->values) {
        const Input *input = (*value)->node->input;
        if (input && input->role != ROLE_SIZE &&
            (is_used[(*value)->id] || (input->role != ROLE_STORAGE && !input->is_implicit)))
            VEC_PUSH(arena, parameters, *value);
    }
    return parameters;
}

Tensor *parameter_data(const Value *parameter, Diag *d) {
    Layout layout = value_layout(parameter);
    Tensor *storage = parameter->root->node->input->data.tensor;
    return value_is_view(parameter) ? tensor_gather(storage, &layout, d) : tensor_share(storage);
}

bool node_gives_just_sizes(const Node *node) {
    VEC_EACH(result, node->results)
        if (!value_is_just_a_size(*result))
            return false;
    return true;
}
