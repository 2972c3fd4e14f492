/* analysis.h: questions about a whole graph: which nodes matter, which race, and is it valid? */
#pragma once
#include "ir/graph.h"

/* Marks, by node id, what the outputs, the writes to inputs, and the `wanted` values (by value id;
 * may be NULL) depend on, through operands and through writes to memory that they read. */
bool *graph_live_nodes(const Graph *graph, const bool *wanted, Arena *arena);
/* The same for the wanted values alone. */
bool *graph_nodes_behind(const Graph *graph, const bool *wanted, Arena *arena);

/* Either, but a node whose needed results are all given (by value id; may be NULL) needs no
 * operands. The marks of a live node that must be computed all the same are cleared. */
bool *graph_nodes_up_to(const Graph *graph, const bool *wanted, bool includes_results,
                        bool *is_given, Arena *arena);

/* Do its values hold millions of elements? Then the time of a walk over it counts. */
bool graph_is_large(const Graph *graph);

/* Writes whose result PyTorch leaves open: the ops that write to memory that repeats within the
 * destination, or that another operand reads at other places, or that has one of the views that
 * PyTorch calls unsafe. In doubt, one counts. */
int graph_count_races(const Graph *graph);

/* What must hold of every graph, checked after each pass. With `must_be_functional`, in-place ops
 * are refused too. */
bool graph_verify(const Graph *graph, bool must_be_functional, Diag *d);
