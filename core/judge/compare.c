#include "judge/compare.h"

#include "judge/pattern.h"
#include "ref/bound.h"
#include <math.h>
#include <stdlib.h>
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

double tensor_typical_size(const Tensor *tensor) {
    double largest = 0, squares = 0; /* in units of the largest, so that they cannot overflow */
    for (int64_t i = 0; i < tensor->count; i++) {
        double size = number_magnitude(tensor_get(tensor, i));
        if (!isfinite(size) || size == 0)
            continue;
        if (size > largest) {
            squares *= (largest / size) * (largest / size);
            largest = size;
        }
        squares += (size / largest) * (size / largest);
    }
    return largest > 0 ? largest * sqrt(squares / (double)tensor->count) : 0;
}

/* The usual error is a few ulps of the arithmetic, and a small share of a bound that is wider. */
static bool is_unusual(DType dtype, double error, double bound, double size) {
    const double usual_share = 1.0 / 16, usual_ulps = 8, rare_ulps = 32;
    double ulps = error / (2 * unit_roundoff(dtype) * size);
    return !dtype_is_integral(dtype) && error > 1.5 * ulp_of(dtype, size) &&
           ulps > (error > usual_share * bound ? usual_ulps : rare_ulps);
}

static void note_leniency(Comparison *c, double error, double bound, double size) {
    if (isinf(bound))
        c->open++;
    else if (bound > SIGN_OPEN && size > 0)
        c->leniency = fmax(c->leniency, bound / size);
    c->is_suspect |= isfinite(bound) && is_unusual(c->dtype, error, bound, size);
}

static void find_pattern(Comparison *c, const Tensor *got, const Tensor *expected,
                         const double *limits) {
    bool *is_wrong = mem_try_alloc((size_t)got->count, sizeof(bool));
    if (!is_wrong)
        return;
    for (int64_t i = 0; i < got->count; i++)
        is_wrong[i] =
            number_distance(tensor_get(got, i), tensor_get(expected, i), c->dtype) > limits[i];
    Text text = {0};
    pattern_describe(&text, got, expected, is_wrong);
    snprintf(c->pattern, sizeof c->pattern, "%s", text_str(&text));
    text_free(&text);
    free(is_wrong);
}

Comparison compare_tensors(const Tensor *got, const Tensor *expected, const Tensor *bounds) {
    Comparison c = {got->count, .dtype = got->dtype, .rank = got->rank};
    memcpy(c.shape, got->shape, sizeof c.shape);
    const double *limits = bounds ? (const double *)bounds->bytes : NULL;
    double worst = -1, typical = limits ? tensor_typical_size(expected) : 0;
    for (int64_t i = 0; i < got->count; i++) {
        Number a = tensor_get(got, i), b = tensor_get(expected, i);
        double error = number_distance(a, b, c.dtype), bound = limits ? limits[i] : 0;
        bool is_wrong = error > bound;
        if (bound > 0)
            note_leniency(&c, error, bound, number_magnitude(b) + typical);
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
    if (c.wrong && limits)
        find_pattern(&c, got, expected, limits);
    return c;
}

double comparison_ulps(const Comparison *c) {
    double expected = number_magnitude(c->expected);
    return c->error / ulp_of(c->dtype, expected > 0 ? expected : number_magnitude(c->got));
}
