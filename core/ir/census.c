/* census.c: the graphs that are alive, and so the sizes that are still needed. */
#include "ir/graph.h"

/* Addresses are kept negated, or a leak checker would take every graph to be in use. */
static struct {
    Arena arena;
    VEC(uintptr_t) graphs;
} census;

static Graph *graph_at(uintptr_t negated) {
    return (Graph *)-negated; // NOLINT(performance-no-int-to-ptr)
}

void census_add(Graph *graph) {
    graph->place_in_census = census.graphs.count;
    VEC_PUSH(&census.arena, census.graphs, -(uintptr_t)graph);
}

void census_remove(Graph *graph) {
    uintptr_t last = census.graphs.items[--census.graphs.count];
    census.graphs.items[graph->place_in_census] = last;
    graph_at(last)->place_in_census = graph->place_in_census;
}

static void keep_arg(SizeKeeper *keeper, Arg arg) {
    if (arg.kind == ARG_INT)
        size_keep(keeper, arg.size);
    for (int i = 0; arg.kind == ARG_LIST && i < arg.count; i++)
        keep_arg(keeper, arg.items[i]);
}

static void keep_value(SizeKeeper *keeper, const Value *value) {
    size_keep(keeper, value->size);
    size_keep(keeper, value->offset);
    for (int dim = 0; dim < value->rank; dim++) {
        size_keep(keeper, value->shape[dim]);
        size_keep(keeper, value->strides[dim]);
    }
}

static void keep_node(SizeKeeper *keeper, const Node *node) {
    if (node->input)
        keep_arg(keeper, node->input->data.fill);
    else
        keep_arg(keeper, arg_list(node->args, node->op->params.count));
    VEC_EACH(size, node->found_sizes)
        size_keep(keeper, *size);
}

static void keep_all(SizeKeeper *keeper) {
    VEC_EACH(negated, census.graphs) {
        const Graph *graph = graph_at(*negated);
        VEC_EACH(value, graph->values)
            keep_value(keeper, *value);
        VEC_EACH(node, graph->nodes)
            keep_node(keeper, *node);
        VEC_EACH(expectation, graph->expectations)
            keep_arg(keeper, expectation->data.fill);
        VEC_EACH(option, graph->options)
            keep_arg(keeper, option->value);
    }
}

void census_collect_sizes(void) {
    size_collect(keep_all);
}
