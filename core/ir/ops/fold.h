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
/* Of a bool vector: for each true element, how many others come before it. The false ones after it
 * get the same number, so this also numbers runs by their starts. */
Value *ranks_of_true(Value *mask);
Value *previous(Value *x, int dim, Value *before_first); /* x, moved on by one place */

/* Making ordered data, and finding things in it. */
typedef struct Sorted {
    Value *values, *places;
} Sorted;

/* Equal elements keep their order, but PyTorch promises that only of a stable sort. */
Sorted sorted(Value *x, int dim, bool descending, bool is_stable);
Value *starts_of_runs(Value *x, int dim); /* true where an element is not the one before it */
/* Where a binary search along the last dim of `boundaries` ends for each of `values`: before those
 * that are equal, or to their right. Any other dims of `boundaries` are those of `values`. */
Value *insertion_places(Value *boundaries, Value *values, bool is_right);

/* The arguments that reductions have in common. */
typedef struct Reduction {
    DimSet dims;
    bool keeps_dims;
    DType dtype; /* of the result */
} Reduction;

/* Reads the arguments named dim or dims, keepdim and dtype, wherever an overload has them. */
Reduction reduction_of(const Call *c, DType otherwise);
/* From a value that still has the reduced dims to the op's result. */
Value *reduction_finish(const Reduction *r, Value *reduced);
DType total_dtype(const Call *c); /* of a sum or product, unless one is asked for */
