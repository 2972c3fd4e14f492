/* basic_ops.h: the primitives, spelt in the few ATen ops that a foreign compiler must have.
 * docs/compilers.md lists them. Both functions throw. */
#pragma once
#include "ir/call.h"

/* Adds to `graph` what the primitive `node` computes from `operands`, which are tensors there. */
Value *basics_spell(Graph *graph, const Node *node, Value *const *operands);
Value *basics_tensor_of(Value *value); /* of a scalar; a tensor stays as it is */
