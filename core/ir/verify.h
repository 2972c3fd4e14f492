/* verify.h: what must hold of every graph, checked after each pass. */
#pragma once
#include "ir/graph.h"

/* With `must_be_functional`, in-place ops are refused too. */
bool graph_verify(const Graph *graph, bool must_be_functional, Diag *d);
