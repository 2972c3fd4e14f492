/* compare.h: one tensor against another, element by element. */
#pragma once
#include "tensor/tensor.h"

typedef struct Comparison {
    int64_t count, wrong; /* elements, and those outside their bounds */
    /* The worst element: the furthest outside its bound, or if none is, the furthest off. */
    DType dtype;
    int rank;
    int64_t shape[MAX_RANK], index;
    Number got, expected;
    double error, bound; /* the error is infinite for a NaN against a number */
    char pattern[128];   /* of the wrong elements; may be empty */
    /* The widest finite bound, as a share of its element's size plus the tensor's typical one. */
    double leniency;
    int64_t open;    /* elements for which anything is accepted */
    bool is_suspect; /* within the bounds, but further off than rounding usually is */
} Comparison;

/* All three have one shape. `bounds` is f64, or NULL to demand the same bits. */
Comparison compare_tensors(const Tensor *got, const Tensor *expected, const Tensor *bounds);
/* A zero of the other sign is the smallest distance above 0. */
double number_distance(Number a, Number b, DType dtype);
double tensor_typical_size(const Tensor *tensor); /* the root mean square of its finite part */
double number_magnitude(Number number);
double comparison_ulps(const Comparison *comparison);
