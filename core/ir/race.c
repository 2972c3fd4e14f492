#include "ir/race.h"

#include <string.h>

/* How far the dims with a stride of at most `most` reach, leaving out `skipped`. */
static int64_t reach_of(const Layout *layout, int64_t most, int skipped) {
    int64_t reach = 0;
    for (int dim = 0; dim < layout->rank; dim++)
        if (dim != skipped && layout->strides[dim] <= most)
            reach += layout->strides[dim] * (layout->shape[dim] - 1);
    return reach;
}

static bool may_repeat(const Layout *layout) {
    for (int dim = 0; dim < layout->rank; dim++)
        if (layout->shape[dim] > 1 &&
            layout->strides[dim] <= reach_of(layout, layout->strides[dim], dim))
            return true;
    return false;
}

static bool ends_before(const Layout *one, const Layout *other) {
    return one->offset + reach_of(one, INT64_MAX, -1) < other->offset;
}

static bool is_same_place(const Layout *a, const Layout *b) {
    size_t bytes = (size_t)a->rank * sizeof(int64_t);
    return a->rank == b->rank && a->offset == b->offset && !memcmp(a->shape, b->shape, bytes) &&
           !memcmp(a->strides, b->strides, bytes);
}

static bool has_unsafe_view(const Value *root) {
    VEC_EACH(value, root->graph->values)
        if ((*value)->root == root && value_is_view(*value) &&
            strstr((*value)->node->op->name, "unsafe"))
            return true;
    return false;
}

static bool may_race(const Node *node) {
    if (!node->op->functional || value_count(node_result(node)).value == 0)
        return false;
    Layout written = value_layout(node_result(node));
    for (int i = 1; i < node->operands.count; i++) {
        Layout read = value_layout(node->operands.items[i]);
        bool is_apart = node->operands.items[i]->root != node_result(node)->root ||
                        ends_before(&read, &written) || ends_before(&written, &read);
        if (!is_apart && !(node->op->flags & OP_ELEMENTWISE && is_same_place(&read, &written)))
            return true;
    }
    return may_repeat(&written) || has_unsafe_view(node_result(node)->root);
}

int graph_count_races(const Graph *graph) {
    int count = 0;
    VEC_EACH(node, graph->nodes)
        count += may_race(*node);
    return count;
}
