/* bound.h: how far from the reference a correct target may be, one element at a time.
 *
 * A bound of 0 demands the same bits, the sign of a zero included. An infinite one accepts
 * anything, NaN too: the result is open, or hinges on something that noise may have tipped. */
#pragma once
#include "ref/scalar.h"
#include <float.h>

#define SIGN_OPEN DBL_TRUE_MIN /* the bound of a zero that may have either sign */

typedef struct Estimate {
    Cell value;
    double bound;
} Estimate;

/* The arithmetic that a correct target is taken to use. */
typedef struct ErrorModel {
    double least_unit; /* of the source op: it may compute in this, whatever its definition says */
    double product_error;
    bool may_skip_half_rounding;
    uint64_t perturbation_seed; /* unless 0, each inexact result is moved by a typical error */
    uint64_t draws;
} ErrorModel;

/* One rounding's relative error; doubled for f64, where the reference has as much of its own. */
double unit_roundoff(DType dtype);

Estimate estimate_arithmetic(ErrorModel *model, Prim prim, DType dtype, Estimate a, Estimate b);
Estimate estimate_cast(ErrorModel *model, DType from, DType to, Estimate x);
Estimate estimate_either(DType dtype, Estimate taken, Estimate other); /* the choice is in doubt */
Estimate estimate_rounded(DType dtype, Estimate x);                    /* to a real dtype */
Estimate estimate_with_leeway(ErrorModel *model, DType dtype, const Leeway *leeway, Estimate x);

/* A sum of `count` floats in any order. `magnitude` adds up their absolute values, and `carried`
 * their bounds. */
Estimate estimate_sum(ErrorModel *model, DType dtype, double total, int64_t count, double magnitude,
                      double carried);

/* A result of an op whose arithmetic is unknown, in a tensor whose root mean square is `scale`. */
Estimate estimate_opaque(ErrorModel *model, DType dtype, double result, double scale);

/* Combines any number of elements, in any order. */
typedef struct Fold {
    Prim combiner; /* P_COPY: any one of them may win */
    DType dtype;
    int64_t count;
    Estimate running;
    long double total;
    double magnitude, carried;
    bool has_fraction;
} Fold;

Fold fold_start(Prim combiner, DType dtype);
void fold_add(ErrorModel *model, Fold *fold, Estimate x);
Estimate fold_result(ErrorModel *model, const Fold *fold);
