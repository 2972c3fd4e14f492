/* interpolation.h: the elements that an interpolation reads around a coordinate, and their weights.
 *
 * Rounding can tip a coordinate over a whole number, and a target then reads other elements for
 * almost the same result. So the taps lie around an anchor that rounding cannot tip, with one to
 * spare, and only their weights carry the doubt. */
#pragma once
#include "ir/ops/images.h"

typedef enum { LINEAR, NEAREST, CUBIC, SMOOTH_CUBIC, LANCZOS } Filter;

typedef struct Taps {
    Value *places;    /* i64, along a new last dim; they may lie outside the tensor */
    Value *distances; /* from each place to the coordinate, in the filter's units */
    Value *is_read;
} Taps;

int filter_radius(Filter filter);
/* A whole number within 0.51 of the guide, an f64. Any will do if that is huge or NaN. */
Value *anchor_near(Value *guide);
/* `stretch` widens the filter, by at most `most_stretch`. */
Taps taps_around(Filter filter, Value *coordinate, Value *anchor, Value *stretch,
                 Size most_stretch);
/* The steps may be rounded to `dtype`, if that is f16 or bf16. */
Value *filter_weight(Filter filter, Value *distance, DType dtype);
Value *filter_slope(Filter filter, Value *distance, DType dtype); /* of LINEAR and CUBIC */
