#include "ir/live.h"

typedef struct Needs {
    bool *value, *memory; /* by the id of a value, and of a root */
} Needs;

static void need(Needs *needs, const Value *value) {
    needs->value[value->id] = needs->memory[value->root->id] = true;
}

static bool *sweep_back(const Graph *graph, const bool *wanted, bool includes_results,
                        Arena *arena) {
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
        VEC_EACH(operand, node->operands)
            if (is_live[id])
                need(&needs, *operand);
    }
    return is_live;
}

bool *graph_live_nodes(const Graph *graph, const bool *wanted, Arena *arena) {
    return sweep_back(graph, wanted, true, arena);
}

bool *graph_nodes_behind(const Graph *graph, const bool *wanted, Arena *arena) {
    return sweep_back(graph, wanted, false, arena);
}
