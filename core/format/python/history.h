/* history.h: what has happened around a graph's call, as options. The reducer drops them like any
 * others, and the Python text of the graph acts on them. */
#pragma once
#include "ir/graph.h"

#define HISTORY_PREFIX "history."
/* A call came first whose inputs had storages of their own. */
#define HISTORY_EARLIER_CALL HISTORY_PREFIX "earlier_call"
/* With a symbol's name after it: a call came first in which the symbol had that value. */
#define HISTORY_EARLIER_SIZE HISTORY_PREFIX "earlier_size."
/* A call came first in which each Python float was another. */
#define HISTORY_EARLIER_NUMBERS HISTORY_PREFIX "earlier_numbers"
/* The whole graph is under torch.utils.checkpoint. */
#define HISTORY_CHECKPOINTED HISTORY_PREFIX "checkpointed"
/* Each floating input that the graph does not write to gets a gradient, through autograd. */
#define HISTORY_BACKWARD HISTORY_PREFIX "backward"
/* Those inputs are overwritten between the two passes. */
#define HISTORY_OVERWRITES HISTORY_PREFIX "overwrites_inputs"

bool option_is_history(const Option *option);
bool graph_has_history(const Graph *graph);
/* Defines HISTORY, `call_with_history` and `wrong_gradient`, for the parameters of `program`. */
void history_print(Text *out, const Graph *graph);
