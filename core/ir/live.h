/* live.h: which nodes matter. */
#pragma once
#include "ir/graph.h"

/* Marks, by node id, what the outputs, the writes to inputs, and the `wanted` values (by value id;
 * may be NULL) depend on, through operands and through writes to memory that they read. */
bool *graph_live_nodes(const Graph *graph, const bool *wanted, Arena *arena);
/* The same for the wanted values alone. */
bool *graph_nodes_behind(const Graph *graph, const bool *wanted, Arena *arena);
