/* prim.h: the type rules of the primitives. They are written tg.NAME; docs/architecture.md says
 * what each computes. All throw. Operands broadcast, but are never promoted. */
#pragma once
#include "ir/graph.h"

typedef enum { FLOATS = 1, INTS = 2, REALS = FLOATS | INTS } Domain;

const char *prim_signature(Prim prim);
/* Appends a primitive, keeping `args`, which must live in the graph's arena. */
Value *prim_add(Graph *graph, Prim prim, const Arg *args);

static inline bool prim_is_arithmetic(Prim prim) { /* a row of pointwise.def */
    return prim > COMPOSITE && prim < P_CAST;
}
static inline bool prim_is_elementwise(Prim prim) {
    return prim > COMPOSITE && prim <= P_COPY;
}
const char *prim_short_name(Prim prim); /* without "tg." */
int prim_arity(Prim arithmetic);

/* Of a reduce, scan or scatter: how elements combine. A scatter that overwrites gives P_COPY. */
Prim node_combiner(const Node *node);
/* The dims that a reduce, argmax, scan or argsort runs along, or in which a scatter may collide. */
DimSet node_dims(const Node *node);
/* What the index tensors of a gather or scatter broadcast to, with a scatter's source. */
Shape node_index_shape(const Node *node);
/* Of a view: how far the operand's index in `from` moves per step of the result's dim `to`. */
Size view_step(const Node *view, int to, int from);
