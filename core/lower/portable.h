/* portable.h: a graph for a compiler that knows only values: ATen ops without writes, and without
 * any look at memory. Every other op stays as it was written, unless the compiler declines it. */
#pragma once
#include "lower/lowering.h"

/* The result is the lowering's `graph`. Its outputs are the source's, but for none; then the
 * `shown` values (by id; may be NULL); and then the last contents of each input that is written. */
Lowering *portable_begin(Graph *source, const bool *shown, Diag *d);
/* The same, but that control nodes stay. A region's graph may be the source too. */
Lowering *portable_begin_closed(Graph *source, const bool *shown, Diag *d);
/* Spells the declined nodes (by id) in the basic ops, and makes each output a tensor. */
bool portable_expand(Lowering *portable, const bool *is_declined, Diag *d);

/* close_control.c */
/* Has it control nodes, and can all stay? Their regions must take and give tensors of fixed types,
 * and have no writes, no random ops, no sizes from data, and no value that is `shown`. */
bool control_can_close(const Graph *graph, const bool *shown);
bool control_close(Lowering *lowering);

/* basic_ops.c. Both functions throw. */
/* Adds to `graph` what the primitive `node` computes from `operands`, which are tensors there. */
Value *basics_spell(Graph *graph, const Node *node, Value *const *operands);
Value *basics_tensor_of(Value *value); /* of a scalar; a tensor stays as it is */
