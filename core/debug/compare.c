#include "debug/compare.h"

#include "ref/bound.h"
#include <math.h>
#include <string.h>

/* An overflow is only as far off as the first number that would round to it. */
static double real_distance(double got, double expected, DType dtype) {
    if (got == expected)
        return !signbit(got) == !signbit(expected) ? 0 : SIGN_OPEN;
    if (isnan(got) || isnan(expected))
        return isnan(got) && isnan(expected) ? 0 : INFINITY;
    double largest = dtypes[dtype].largest;
    if (isinf(got) && isfinite(expected) && !signbit(got) == !signbit(expected))
        return largest - fabs(expected) + ulp_of(dtype, largest) / 2;
    return fabs(got - expected);
}

double number_distance(Number a, Number b, DType dtype) {
    if (dtype_is_integral(dtype))
        return (double)fabsl((long double)a.integer - b.integer);
    return fmax(real_distance(a.re, b.re, dtype), real_distance(a.im, b.im, dtype));
}

double number_magnitude(Number number) {
    return fmax(fabs(number.re), fabs(number.im));
}

Comparison compare_tensors(const Tensor *got, const Tensor *expected, const Tensor *bounds) {
    Comparison c = {got->count, .dtype = got->dtype, .rank = got->rank};
    memcpy(c.shape, got->shape, sizeof c.shape);
    const double *limits = bounds ? (const double *)bounds->bytes : NULL;
    double worst = -1;
    for (int64_t i = 0; i < got->count; i++) {
        Number a = tensor_get(got, i), b = tensor_get(expected, i);
        double error = number_distance(a, b, c.dtype), bound = limits ? limits[i] : 0;
        bool is_wrong = error > bound;
        if (is_wrong && c.wrong++ == 0)
            worst = -1;
        double badness = is_wrong ? error - bound : c.wrong ? -1 : error;
        if (badness > worst) {
            worst = badness;
            c.index = i;
            c.got = a;
            c.expected = b;
            c.error = error;
            c.bound = bound;
        }
    }
    return c;
}

double comparison_ulps(const Comparison *c) {
    double expected = number_magnitude(c->expected);
    return c->error / ulp_of(c->dtype, expected > 0 ? expected : number_magnitude(c->got));
}
