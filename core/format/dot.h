/* dot.h: a graph for Graphviz. */
#pragma once
#include "ir/graph.h"

void dot_print(Text *out, const Graph *graph);
