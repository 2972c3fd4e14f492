/* parameters.h: a graph without writes, seen as a function of values. */
#pragma once
#include "ir/call.h"

/* Its inputs and constants, but for sizes and for storages that are seen only through inputs. */
ValueList graph_parameters(const Graph *graph, Arena *arena);
Tensor *parameter_data(const Value *parameter, Diag *d); /* in logical order; the caller owns it */
/* An integer that follows from sizes alone is written as its expression, and needs no node. */
static inline bool value_is_just_a_size(const Value *value) {
    return value->has_size && !value->is_found;
}
bool node_gives_just_sizes(const Node *node);
