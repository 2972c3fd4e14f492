/* bound.h: how far from the reference a correct target may be, one element at a time.
 *
 * A bound of 0 demands the same bits, the sign of a zero included. An infinite one accepts
 * anything, NaN too: the result is open, or hinges on something that noise may have tipped. */
#pragma once
#include "ref/jobs/scalar.h"

#define SIGN_OPEN DBL_TRUE_MIN /* the bound of a zero that may have either sign */

typedef struct Estimate {
    Cell value;
    double bound;
} Estimate;

/* The arithmetic that a correct target is taken to use. */
typedef struct ErrorModel {
    double least_unit; /* of the source op: it may compute in this, whatever its definition says */
    bool may_skip_half_rounding;
    /* Unless the seed is 0, each inexact result is moved by so many typical errors. That takes the
     * place of its own bound, so only what is open has one. */
    uint64_t perturbation_seed, draws;
    double perturbation;
} ErrorModel;

/* How an error in the operands moves a result. */
typedef enum {
    CORNERS,  /* monotonic on each side of zero: try the ends of each operand's interval */
    GROWTH,   /* the same, and fast versions lose an ulp for each unit of the operand */
    POLES,    /* the same, unless a pole lies between */
    GAMMA,    /* the same, with poles at 0, -1, -2, ... */
    SAWTOOTH, /* the same, but may jump */
    SLOPE_1,  /* by no more than the operand moves */
    SUM,
    PRODUCT,
    QUOTIENT,
    CHOICE,  /* max and min */
    OVERLAP, /* equality */
    SIGN,    /* copysign */
} Spread;

static const struct Accuracy {
    Spread spread;
    double ulps, floor;
} accuracy[] = {
    {CORNERS, 0, 0},
#define POINTWISE(id, name, arity, domain, result, on_floats, on_integers, spread, ulps, floor,    \
                  ...)                                                                             \
    {spread, ulps, floor},
#include "ir/pointwise.def"
#undef POINTWISE
};

/* One rounding's relative error; doubled for f64, where the reference has as much of its own. */
IN_LOOPS double unit_roundoff(DType dtype) {
    return dtype_part(dtype) == F64 ? 0x1p-52 : 0x1p-24;
}

IN_LOOPS double unit_for(const ErrorModel *model, DType dtype) {
    return larger(unit_roundoff(dtype), model->least_unit);
}

IN_LOOPS double smallest_normal(DType dtype) {
    return dtype == F64 ? DBL_MIN : FLT_MIN;
}

IN_LOOPS bool is_finite(double x) {
    return fabs(x) <= DBL_MAX;
}

/* A zero of the other sign is the smallest distance above 0. */
IN_LOOPS double distance(double a, double b) {
    double of_signs = copysign(1.0, a) == copysign(1.0, b) ? 0 : SIGN_OPEN;
    double apart = smaller(fabs(a - b), INFINITY);
    apart = a == b ? of_signs : apart;
    return (a != a) & (b != b) ? 0 : apart;
}

IN_LOOPS double integer_distance(DType dtype, int64_t a, int64_t b) {
    return (double)(integer_is_less(dtype, b, a) ? (uint64_t)a - (uint64_t)b
                                                 : (uint64_t)b - (uint64_t)a);
}

IN_LOOPS bool is_short(double x) {
    return x * 256 == nearbyint(x * 256);
}

/* What one inexact step adds by itself. */
IN_LOOPS double rounding_error(double unit, Prim prim, DType dtype, double a, double b,
                               double result) {
    Spread spread = accuracy[prim].spread;
    double ulps = accuracy[prim].ulps + 0.5 + (spread == GROWTH ? smaller(fabs(a), 2000) : 0);
    double scale = larger(spread == SUM ? fabs(a) / 2 + fabs(b) / 2 : 0, fabs(result));
    double flushed = spread == GROWTH ? smallest_normal(dtype) : 0;
    return (ulps * (scale + smallest_normal(dtype)) + accuracy[prim].floor) * 2 * unit + flushed;
}

Estimate estimate_arithmetic(ErrorModel *model, Prim prim, DType dtype, Estimate a, Estimate b);
Estimate estimate_cast(ErrorModel *model, DType from, DType to, Estimate x);
Estimate estimate_either(DType dtype, Estimate taken, Estimate other); /* the choice is in doubt */
Estimate estimate_with_leeway(ErrorModel *model, DType dtype, const Leeway *leeway, Estimate x);
/* Gives a wide result the range of its dtype, and its bound: what its operands have `carried` in,
 * and a `local` error. A perturbation moves it by the `typical` one. */
Estimate estimate_settled(ErrorModel *model, DType dtype, double result, double carried,
                          double local, double typical);
