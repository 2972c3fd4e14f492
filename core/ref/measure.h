/* measure.h: a target's tensor against the reference's array, or against another tensor. */
#pragma once
#include "ref/jobs/counts.h"
#include "tensor/tensor.h"

typedef struct Measure {
    Counts counts;
    double typical;  /* the root mean square of the finite elements that are expected */
    double leniency; /* the widest finite bound, as a share of its element's size */
    /* The worst element: the furthest outside its bound, or if none is, the furthest off. */
    int64_t index;
    Number got, expected;
    double bound;
} Measure;

/* All three have one shape. `bounds` is f64, or NULL to demand the same bits. */
bool measure_tensors(const Tensor *got, const Tensor *expected, const Tensor *bounds,
                     Measure *measure, Diag *d);

struct Array;
/* The root mean square of the finite elements. */
bool array_typical_size(const struct Array *array, double *size, Diag *d);
/* Only the bounds of `expected` count. */
bool measure_arrays(const struct Array *got, const struct Array *expected, Measure *measure,
                    Diag *d);
