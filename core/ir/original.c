#include "ir/original.h"

static bool are_given(ValueList values, const bool *is_given) {
    VEC_EACH(value, values)
        if (*value && !is_given[(*value)->id])
            return false;
    return true;
}

static void mark(ValueList values, bool *is_marked) {
    VEC_EACH(value, values)
        if (*value)
            is_marked[(*value)->id] = true;
}

static ValueList outputs_of(const Graph *graph) {
    return (ValueList){graph->outputs.items, graph->outputs.count};
}

const char *graph_language(const Graph *graph) {
    ScopedArena arena = {0};
    bool *is_given = ARENA_NEW(&arena, bool, graph->values.count);
    const char *language = NULL;
    VEC_EACH(node, graph->nodes) {
        const Original *original = (*node)->original;
        if ((*node)->op->functional)
            return NULL;
        if ((*node)->input)
            is_given[node_result(*node)->id] = !node_result(*node)->is_scalar;
        if (!original)
            continue;
        if (!are_given(original->operands, is_given) ||
            (language && !str_equal(language, original->language)))
            return NULL;
        language = original->language;
        mark(original->results, is_given);
    }
    VEC_EACH(output, graph->outputs)
        if (!*output || !is_given[(*output)->id])
            return NULL;
    return language;
}

bool *graph_original_values(const Graph *graph, Arena *arena) {
    bool *is_seen = ARENA_NEW(arena, bool, graph->values.count);
    VEC_EACH(node, graph->nodes) {
        const Input *input = (*node)->input;
        if (input && input->role == ROLE_INPUT && !input->is_implicit)
            is_seen[node_result(*node)->id] = true;
        if ((*node)->original) {
            mark((*node)->original->operands, is_seen);
            mark((*node)->original->results, is_seen);
        }
    }
    mark(outputs_of(graph), is_seen);
    return is_seen;
}

const Original *value_original(const Value *value) {
    const Graph *graph = value->graph;
    for (int id = value->node->id; !value->node->input && id < graph->nodes.count; id++) {
        const Original *original = graph->nodes.items[id]->original;
        for (int i = 0; original && i < original->results.count; i++)
            if (original->results.items[i] == value)
                return original;
    }
    return NULL;
}

static ValueList same_places(Graph *graph, ValueList values) {
    ValueList same = {0};
    VEC_EACH(value, values)
        VEC_PUSH(&graph->arena, same, *value ? graph->values.items[(*value)->id] : NULL);
    return same;
}

void graph_copy_originals(Graph *copy, const Graph *model) {
    Arena *arena = &copy->arena;
    VEC_EACH(node, model->nodes) {
        const Original *old = (*node)->original;
        if (!old)
            continue;
        Original own = {arena_strdup(arena, old->language), arena_strdup(arena, old->label),
                        arena_strdup(arena, old->text), same_places(copy, old->operands),
                        same_places(copy, old->results)};
        copy->nodes.items[(*node)->id]->original = arena_copy(arena, &own, 1, sizeof own);
    }
}
