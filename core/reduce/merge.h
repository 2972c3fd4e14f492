/* merge.h: several small graphs as one, so that a slow compiler takes them in one go. */
#pragma once
#include "ir/graph.h"

/* Is it small, free of symbols, and compiled with the options of `model`? */
bool graph_can_merge(const Graph *graph, const Graph *model);
/* The names of the Nth graph, from 1, get the prefix partN_. */
Graph *graph_merge(Graph *const *graphs, int count, Diag *d);
