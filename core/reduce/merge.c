/* merge.c: several small graphs as one, so that a slow compiler takes them in one go. */
#include "reduce/edit.h"

#include "ir/call.h"

enum { MOST_OPS = 16, MOST_ELEMENTS = 1 << 16 };

static bool is_symbol(const Value *value) {
    return value->has_size && value->node->input;
}

/* The parts have their symbols in common. */
static bool is_shared_symbol(const Value *value, const Graph *model) {
    const Value *other = is_symbol(value) ? graph_find(model, value->name) : NULL;
    return other && is_symbol(other) && other->size.value == value->size.value;
}

bool graph_can_merge(const Graph *graph, const Graph *model) {
    bool can = graph_op_count(graph) <= MOST_OPS && graph->options.count == model->options.count;
    VEC_EACH(option, graph->options) {
        const Arg *other = graph_option(model, option->name);
        can &= other && arg_same(*other, option->value);
    }
    VEC_EACH(value, graph->values)
        can &= (!(*value)->has_size || is_shared_symbol(*value, model)) &&
               !(*value)->node->found_sizes.count && value_count(*value).value <= MOST_ELEMENTS;
    return can && !graph_is_random(graph);
}

typedef struct Parts {
    Graph *const *graphs;
    int count;
} Parts;

static Value *mapped(Value *old, void *map) {
    return ((Value **)map)[old->id];
}

static void add_part(Graph *whole, const Graph *part, int number) {
    Value **map = ARENA_NEW(&whole->arena, Value *, part->values.count);
    VEC_EACH(node, part->nodes) {
        const Value *first = node_result(*node);
        if (is_symbol(first)) {
            Value *known = graph_find(whole, first->name);
            map[first->id] =
                known ? known : node_result(graph_copy_node(whole, *node, mapped, map));
            continue;
        }
        const Node *copy = graph_copy_node(whole, *node, mapped, map);
        for (int i = 0; i < copy->results.count; i++) {
            Value *value = map[(*node)->results.items[i]->id] = copy->results.items[i];
            value_set_name(value, arena_printf(&whole->arena, "part%d_%d", number, value->id));
        }
    }
    VEC_EACH(output, part->outputs)
        VEC_PUSH(&whole->arena, whole->outputs, *output ? map[(*output)->id] : NULL);
}

static void add_parts(Graph *whole, void *context) {
    const Parts *parts = context;
    for (int i = 0; i < parts->count; i++)
        add_part(whole, parts->graphs[i], i + 1);
}

Graph *graph_merge(Graph *const *graphs, int count, Diag *d) {
    Graph *whole = graph_new_like(graphs[0]);
    if (graph_try(whole, add_parts, &(Parts){graphs, count}, d))
        return whole;
    graph_release(whole);
    return NULL;
}
