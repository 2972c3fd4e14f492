/* fold.h: reductions, scans and scatters for which the primitives do not suffice. There is no loop
 * primitive, so those with a function of their own take a logarithmic number of steps. */
#pragma once
#include "ir/ops/indexing.h"

typedef Value *Combiner(Value *earlier, Value *later); /* associative */

Value *scan_with(Value *x, Combiner *combine, int dim);
Value *identity_of(Prim combine, const Value *like); /* rank 0, of its dtype */
/* As t_reduce, t_scan and t_scatter, with complex products too. */
Value *fold_dims(Value *x, Prim combine, DimSet dims);
Value *fold_along(Value *x, Prim combine, int dim);
Value *fold_into(Value *x, const Indexing *at, Value *source, Prim combine);

/* For each element, the last place up to it at which `holds` is true, or else 0. */
Value *last_place_where(Value *holds, int dim);
Value *previous(Value *x, int dim, Value *before_first); /* x, moved on by one place */
