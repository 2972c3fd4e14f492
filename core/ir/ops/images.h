/* images.h: what the ops on images share. Their tensors have perhaps a batch dim, then channels,
 * then from one to three spatial dims; a plane is one channel of one sample. */
#pragma once
#include "ir/define.h"

enum { MAX_SPATIAL = 3 };

void require_planes(const Call *c, const Value *x, int spatial); /* only the batch may be empty */
void require_gradient(const Call *c, const Value *gradient, const Shape *shape); /* and its dtype */
Shape resized_shape(const Value *x, int spatial, const Size *sizes);
Value *zeros_of(const Value *like, const Shape *shape);
Value *merge_last_dims(Value *x, int count);

/* For OP_OWN_ORDER: x as a new tensor, channels-last or row-major. */
Value *in_format(Value *x, bool is_channels_last);
bool is_channels_last_batch(const Value *x, int spatial);

/* Widens the terms of sums that some kernels keep in `dtype`, rounding up to so many times. */
Value *as_summands(Value *terms, DType dtype, int64_t roundings);
/* Zero, with the error of so many ulps of 1 in `dtype`: added, it grants an absolute error. */
Value *zero_with_error(const Value *like, DType dtype, int ulps);

/* Indexes one dim of x. The dims of `places` take its place. */
Value *pick_along(Value *x, int dim, Value *places);
/* The transpose of that: sums into a dim of the given size. */
Value *add_along(Value *x, int dim, Value *places, Size size);
/* Zeros of the given shape, with each value combined in at its row-major place in its plane. */
Value *scatter_in_planes(const Shape *shape, int spatial, Value *values, Value *places,
                         Prim combine);
Value *clamp_place(Value *place, Size size); /* to [0, size - 1] */
Value *is_place_inside(Value *place, Size size);
Value *has_non_finite(Value *x, DimSet dims); /* keeps the dims */

static inline Size size_ceildiv(Size a, Size b) {
    return size_floordiv(size_add(a, size_offset(b, -1)), b);
}

/* pooling.c: what all kinds of max pooling share. */
typedef struct Largest {
    Value *value, *place;
} Largest;

/* The last dim runs over a window; `places` broadcasts to the values, and rises along it. */
Largest largest_in_windows(Value *values, Value *places);
/* For a call (grad_output, self, ..., indices) whose variant is the number of spatial dims. At most
 * `overlap` windows share an element. */
Value *largest_backward(const Call *c, const Size *counts, int64_t overlap);
void require_indices_of(const Call *c, const Value *indices, const Value *values);
