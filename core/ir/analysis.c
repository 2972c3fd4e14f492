#include "ir/analysis.h"

#include <string.h>

typedef struct Needs {
    bool *value, *memory; /* by the id of a value, and of a root */
} Needs;

static void need(Needs *needs, const Value *value) {
    needs->value[value->id] = needs->memory[value->root->id] = true;
}

/* If it is not, none of its results counts as given. */
static bool is_spared(const Node *node, const Needs *needs, const bool *wanted, bool *is_given) {
    bool is_all_given = is_given && !node->op->functional && !node->input;
    VEC_EACH(result, node->results) {
        int id = (*result)->id;
        bool is_needed = needs->value[id] || needs->memory[id] || (wanted && wanted[id]);
        is_all_given = is_all_given && !value_is_view(*result) && (is_given[id] || !is_needed);
    }
    VEC_EACH(result, node->results)
        if (is_given && !is_all_given)
            is_given[(*result)->id] = false;
    return is_all_given;
}

bool *graph_nodes_up_to(const Graph *graph, const bool *wanted, bool includes_results,
                        bool *is_given, Arena *arena) {
    Needs needs = {ARENA_NEW(arena, bool, graph->values.count),
                   ARENA_NEW(arena, bool, graph->values.count)};
    if (includes_results) {
        VEC_EACH(output, graph->outputs)
            if (*output)
                need(&needs, *output);
        VEC_EACH(update, graph->updates) {
            need(&needs, update->input);
            need(&needs, update->contents);
        }
    }
    bool *is_live = ARENA_NEW(arena, bool, graph->nodes.count);
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const Node *node = graph->nodes.items[id];
        VEC_EACH(result, node->results) {
            const Value *value = *result, *root = value->root;
            bool is_write_seen = needs.memory[root->id] || (includes_results && root->node->input);
            is_live[id] |= needs.value[value->id] || (wanted && wanted[value->id]) ||
                           (node->op->functional && is_write_seen);
        }
        if (is_live[id] && !is_spared(node, &needs, wanted, is_given))
            VEC_EACH(operand, node->operands)
                need(&needs, *operand);
    }
    return is_live;
}

bool *graph_live_nodes(const Graph *graph, const bool *wanted, Arena *arena) {
    return graph_nodes_up_to(graph, wanted, true, NULL, arena);
}

bool *graph_nodes_behind(const Graph *graph, const bool *wanted, Arena *arena) {
    return graph_nodes_up_to(graph, wanted, false, NULL, arena);
}

bool graph_is_large(const Graph *graph) {
    double elements = 0;
    VEC_EACH(value, graph->values)
        elements += value_is_view(*value) ? 0 : (double)value_count(*value).value;
    return elements > 1 << 22;
}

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
