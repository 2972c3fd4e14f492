/* sorting.h: making ordered data, and finding things in it. */
#pragma once
#include "ir/ops/fold.h"

typedef struct Sorted {
    Value *values, *places;
} Sorted;

/* Equal elements keep their order, but PyTorch promises that only of a stable sort. */
Sorted sorted(Value *x, int dim, bool descending, bool is_stable);
Value *starts_of_runs(Value *x, int dim); /* true where an element is not the one before it */
/* Where a binary search along the last dim of `boundaries` ends for each of `values`: before those
 * that are equal, or to their right. Any other dims of `boundaries` are those of `values`. */
Value *insertion_places(Value *boundaries, Value *values, bool is_right);
