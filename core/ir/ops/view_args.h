/* view_args.h: the part of a tensor that some arguments pick out, shared by each view and by the op
 * that scatters into the same part. `first` is the place of the first such argument. */
#pragma once
#include "ir/define.h"

Size index_arg(const Call *c, int index, Size size);         /* in range, with negatives wrapped */
Value *slice_by_args(const Call *c, Value *x, int first);    /* dim, start, end, step */
Value *diagonal_by_args(const Call *c, Value *x, int first); /* offset, dim1, dim2 */
/* size, stride, storage_offset; the offset defaults to that of the call's first argument. */
Value *strided_by_args(const Call *c, Value *flat, int first);

int existing_dim(const Call *c, int index); /* of self, which needs to have one */
/* The order of dims in which a new tensor has these strides. Gaps and overlaps are unsupported. */
DimOrder order_of_strides(const Call *c, const Shape *shape, int index);
/* For ops that see the strides of self: those of a view that is a copy here are not PyTorch's. */
void require_true_strides(const Call *c);
