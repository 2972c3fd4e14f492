/* quick.h: the common steps on everyday f32 numbers, without branches. Each gives the value that
 * action_apply gives, and a bound that is as wide but for terms of second order. Any other number
 * gets the bound UNUSUAL, and is left to action_apply. */
#pragma once
#include "ref/jobs/bound.h"

#define UNUSUAL (-1.0)

/* Of a function that moves by at most `slope` times the operand's error, while that is small. */
IN_LOOPS double by_slope(double slope, Estimate x, double most) {
    return x.bound == 0 ? 0 : x.bound <= most ? larger(slope * x.bound, SIGN_OPEN) : INFINITY;
}

IN_LOOPS bool may_flip(Estimate x) {
    return (x.bound > 0) & (fabs(x.value.real) <= x.bound);
}

IN_LOOPS double quick_choice(double sign, Estimate a, Estimate b, double result) {
    double x = sign * a.value.real, y = sign * b.value.real;
    double up = larger(x + a.bound, y + b.bound) - sign * result;
    double down = sign * result - larger(x - a.bound, y - b.bound);
    double own = x > y ? a.bound : x < y ? b.bound : larger(a.bound, b.bound);
    bool touches_zero = (result == 0) & (fabs(x) <= a.bound) & (fabs(y) <= b.bound);
    bool are_alike = (a.bound + b.bound == 0) & (distance(x, y) == 0);
    return larger(larger(up, down), touches_zero & !are_alike ? larger(own, SIGN_OPEN) : own);
}

/* Infinite where it does not apply. */
IN_LOOPS double quick_carried(Prim prim, Estimate a, Estimate b, double result) {
    double x = fabs(a.value.real), y = fabs(b.value.real), r = fabs(result);
    switch (prim) {
    case P_MUL:
        return larger(x * b.bound + y * a.bound + a.bound * b.bound,
                      (result == 0) & (may_flip(a) | may_flip(b)) ? SIGN_OPEN : 0);
    case P_DIV:
        return 2 * b.bound < y
                   ? larger((a.bound + r * b.bound) / (y - b.bound), a.bound > 0 ? SIGN_OPEN : 0)
                   : INFINITY;
    case P_MAX:
        return quick_choice(1, a, b, result);
    case P_MIN:
        return quick_choice(-1, a, b, result);
    case P_EXP:
        return a.value.real + a.bound < -750 ? 0
               : a.bound <= SIGN_OPEN        ? 0
                                             : by_slope(r * (1 + a.bound), a, 0.25);
    case P_SQRT:
        return by_slope((1 + a.bound / x) / (2 * r), a, x / 4);
    case P_LOG:
        return by_slope(1 / (x - a.bound), a, x / 4);
    case P_TANH:
        return by_slope((1 - r * r + 0x1p-52) * (1 + 3 * a.bound), a, 0.125);
    case P_ERF: /* its slope is 1.13 / exp(x x), and the series of exp starts so */
        x = larger(x - a.bound, 0) * larger(x - a.bound, 0);
        return by_slope(1.13 / (1 + x * (1 + x / 2 * (1 + x / 3 * (1 + x / 4)))), a, 0.125);
    default:
        return a.bound + b.bound;
    }
}

IN_LOOPS bool is_f32(double x) {
    return (float)x == x;
}

/* 1 or 0, or UNUSUAL if it is hard to tell. */
IN_LOOPS double quick_is_exact(Prim prim, double a, double b, double result) {
    switch (accuracy[prim].spread) {
    case SUM:
        return (a == 0) | (b == 0) | (result == 0) |
                       (is_short(a) & is_short(b) & (fabs(a) + fabs(b) < 0x1p44))
                   ? 1
                   : 0;
    case PRODUCT:
        return (is_f32(a) & is_f32(b)) | (a == 0) | (b == 0) ? 1 : UNUSUAL;
    case QUOTIENT:
        return (a == 0) | (float_ulp(F64, b) * 0x1p52 == fabs(b)) ? 1 : 0;
    default:
        return (a == 0) & (result == 0) ? 1 : 0;
    }
}

/* A mask of minus infinity is an everyday number too. */
IN_LOOPS bool is_masked(Prim prim, Estimate a, Estimate b) {
    bool takes_it = (prim == P_ADD) | (prim == P_SUB) | (prim == P_EXP);
    bool is_a =
        (a.value.real == -INFINITY) & (a.bound == 0) & (fabs(b.value.real) + b.bound <= FLT_MAX);
    bool is_b =
        (b.value.real == -INFINITY) & (b.bound == 0) & (fabs(a.value.real) + a.bound <= FLT_MAX);
    return (takes_it & is_a) | ((prim == P_ADD) & is_b);
}

IN_LOOPS double quick_arithmetic(Prim prim, double unit, Estimate a, Estimate b, double result) {
    double x = a.value.real, y = b.value.real, carried = quick_carried(prim, a, b, result);
    double is_exact = accuracy[prim].ulps == 0                  ? 1
                      : (carried <= SIGN_OPEN) & is_f32(result) ? quick_is_exact(prim, x, y, result)
                                                                : 0;
    double bound = carried + (is_exact > 0 ? 0 : rounding_error(unit, prim, F32, x, y, result));
    bool is_usual =
        (fabs(result) <= FLT_MAX) & is_finite(x + y + a.bound + b.bound + bound) & (is_exact >= 0);
    return is_usual ? bound : is_masked(prim, a, b) ? 0 : UNUSUAL;
}

/* Of a comparison. */
IN_LOOPS double quick_truth(Estimate a, Estimate b) {
    double slack = a.bound + b.bound, apart = fabs(a.value.real - b.value.real);
    double sizes = smaller(fabs(a.value.real), fabs(b.value.real));
    return (slack == 0) | (apart > 2 * slack + 0x1p-50 * sizes) ? 0 : UNUSUAL;
}

IN_LOOPS double narrowed(DType to, double x) {
    return to == F32 ? (float)x : round_to_half(to, (float)x);
}

/* How far from `centre` the ends of x's interval are after a cast to f32 or a half. */
IN_LOOPS double quick_cast_error(DType to, Estimate x, double centre) {
    double real = x.value.real, reach = larger(x.bound, float_ulp(F64, real));
    double widest = larger(distance(narrowed(to, real - reach), centre),
                           distance(narrowed(to, real + reach), centre));
    double of_sign = fabs(real) <= reach ? SIGN_OPEN : 0;
    return (x.bound == 0) | (x.bound == INFINITY) ? x.bound : larger(widest, of_sign);
}

IN_LOOPS Estimate quick_cast(DType to, bool may_skip, Estimate x) {
    double cast = narrowed(to, x.value.real), bound = quick_cast_error(to, x, cast);
    double skipped = x.bound + distance(cast, x.value.real);
    return MAKE(Estimate){{cast}, may_skip ? larger(bound, skipped) : bound};
}

/* Of a value that may have been rounded to a half so many times. `omitted` is 0 or 1. */
IN_LOOPS double quick_roundings(DType half, double roundings, double omitted, Estimate x) {
    double real = x.value.real, each = fabs(real) * two_to_the(-dtypes[half].precision);
    double last = larger(quick_cast_error(half, x, real), distance(narrowed(half, real), real));
    double added = larger(last - x.bound, 0) + (roundings - 1) * each;
    double relative = roundings * (each + x.bound * two_to_the(-dtypes[half].precision));
    double bound = x.bound + larger(added - omitted * relative, 0);
    return (fabs(real) <= FLT_MAX) & is_finite(bound) ? bound : UNUSUAL;
}

IN_LOOPS double adoption_doubt(DType dtype, double observed, double bound_before) {
    double of_finite = smaller(2 * bound_before, float_ulp(dtype, observed) / 2);
    return !is_finite(observed)       ? (dtype_is_half(dtype) ? bound_before : 0)
           : bound_before > SIGN_OPEN ? of_finite
                                      : 0;
}
