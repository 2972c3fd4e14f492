/* compare.h: one tensor against another, element by element. */
#pragma once
#include "ref/measure.h"

typedef struct Comparison {
    int64_t count, wrong; /* elements, and those outside their bounds */
    /* The worst element: the furthest outside its bound, or if none is, the furthest off. */
    DType dtype;
    int rank;
    int64_t shape[MAX_RANK], index;
    Number got, expected;
    double error, bound; /* the error is infinite for a NaN against a number */
    double misfit;       /* of all elements, as in Counts */
    char pattern[128];   /* of the wrong elements; may be empty */
} Comparison;

Comparison comparison_of(const Tensor *got, const Measure *measure); /* without a pattern */
/* All three have one shape. `bounds` is f64, or NULL to demand the same bits. */
bool compare_tensors(const Tensor *got, const Tensor *expected, const Tensor *bounds,
                     Comparison *comparison, Diag *d);
/* A zero of the other sign is the smallest distance above 0. */
double number_distance(Number a, Number b, DType dtype);
double number_magnitude(Number number);
double comparison_ulps(const Comparison *comparison);
