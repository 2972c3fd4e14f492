/* race.h: writes whose result depends on the order of the elements, which PyTorch leaves open. */
#pragma once
#include "ir/graph.h"

/* Does it write to memory that repeats within the destination, or that another operand reads at
 * other places? In doubt, it does. */
bool node_may_race(const Node *node);
int graph_count_races(const Graph *graph);
