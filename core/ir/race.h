/* race.h: writes whose result PyTorch leaves open. */
#pragma once
#include "ir/graph.h"

/* The ops that write to memory that repeats within the destination, or that another operand reads
 * at other places, or that has one of the views that PyTorch calls unsafe. In doubt, one counts. */
int graph_count_races(const Graph *graph);
