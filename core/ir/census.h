/* census.h: the graphs that are alive, and so the sizes that are still needed. */
#pragma once
#include "ir/graph.h"

void census_add(Graph *graph);
void census_remove(Graph *graph);
/* Frees the sizes whose symbols no graph has. Call it only while nothing is being built. */
void census_collect_sizes(void);
