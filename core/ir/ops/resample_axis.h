/* resample_axis.h: how one dim of a resized image is made from the same dim of the original. */
#pragma once
#include "ir/ops/interpolation.h"

typedef struct Axis {
    Graph *graph;
    Filter filter;
    bool is_centred; /* coordinates refer to the middles of elements */
    bool aligns_corners;
    bool is_antialiased; /* when shrinking, the filter widens to match */
    Size from, to;
    double factor; /* stands for to / from, unless it is 0 */
} Axis;

/* All are [to, taps]. */
typedef struct Weights {
    Value *places, *weights, *is_read;
} Weights;

Value *axis_nearest(const Axis *axis, DType dtype); /* the places, [to] */
Weights axis_weights(const Axis *axis, DType dtype);
/* For u8: the weights as i64, in units of 2 to the minus *precision. */
Weights axis_fixed_weights(const Axis *axis, Value **precision);
int64_t axis_most_uses(const Axis *axis); /* at least how often any one element is read */
