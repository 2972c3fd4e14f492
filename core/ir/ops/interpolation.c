#include "ir/ops/interpolation.h"

#include <math.h>

int filter_radius(Filter filter) {
    return filter == LANCZOS ? 3 : filter >= CUBIC ? 2 : 1;
}

/* Coordinates are often halves, so the anchor changes at a point that they never hit. */
Value *anchor_near(Value *guide) {
    const double almost_half = M_PI / 6.35;
    Value *is_tame = t_ltn(t_abs(guide), 0x1p40);
    return t_floor(t_addn(t_where(is_tame, guide, t_number(guide, 0)), almost_half));
}

Taps taps_around(Filter filter, Value *coordinate, Value *anchor, Value *stretch,
                 Size most_stretch) {
    Size reach = size_mul(size_of(filter_radius(filter)), most_stretch);
    Value *steps = t_iota(anchor->graph, size_offset(size_add(reach, reach), 1));
    Value *middle = t_append_dims(t_cast(anchor, I64), 1);
    Value *places = t_add(middle, t_sub(steps, t_size(steps, reach)));
    Value *distances = t_sub(t_append_dims(coordinate, 1), t_cast(places, coordinate->dtype));
    if (stretch)
        distances = t_div(distances, stretch);
    double radius = filter_radius(filter);
    return (Taps){places, distances, t_and(t_gen(distances, -radius), t_ltn(distances, radius))};
}

/* By Horner's rule, from the highest power down. */
static Value *polynomial(Value *x, const double *factors, int count, DType dtype) {
    Value *sum = t_number(x, factors[0]);
    for (int i = 1; i < count; i++)
        sum = t_may_round(t_addn(t_may_round(t_mul(sum, x), dtype), factors[i]), dtype);
    return sum;
}

/* Keys' cubic, whose slope at distance 1 is `a`. */
static Value *cubic(Value *x, double a, DType dtype) {
    const double near[] = {a + 2, -(a + 3), 0, 1}, far[] = {a, -5 * a, 8 * a, -4 * a};
    return t_where(t_len(x, 1), polynomial(x, near, 4, dtype), polynomial(x, far, 4, dtype));
}

static Value *cubic_slope(Value *x, double a, DType dtype) {
    const double near[] = {3 * (a + 2), -2 * (a + 3), 0}, far[] = {3 * a, -10 * a, 8 * a};
    return t_where(t_len(x, 1), polynomial(x, near, 3, dtype), polynomial(x, far, 3, dtype));
}

/* Near 0, two terms of the series are enough even for f64. */
static Value *sinc(Value *x) {
    Value *angle = t_muln(x, M_PI);
    Value *series = t_one_minus(t_divn(t_square(angle), 6));
    return t_where(t_ltn(angle, 1e-4), series, t_div(t_unary(P_SIN, angle), angle));
}

static const double sharp_slope = -0.75, smooth_slope = -0.5;

Value *filter_weight(Filter filter, Value *distance, DType dtype) {
    Value *x = t_may_round(t_abs(distance), dtype);
    switch (filter) {
    case CUBIC:
        return cubic(x, sharp_slope, dtype);
    case SMOOTH_CUBIC:
        return cubic(x, smooth_slope, dtype);
    case LANCZOS:
        return t_mul(sinc(x), sinc(t_divn(x, 3)));
    default:
        return t_may_round(t_one_minus(x), dtype);
    }
}

Value *filter_slope(Filter filter, Value *distance, DType dtype) {
    Value *x = t_may_round(t_abs(distance), dtype);
    Value *outward = filter == CUBIC ? cubic_slope(x, sharp_slope, dtype) : t_number(x, -1);
    return t_where(t_ltn(distance, 0), t_neg(outward), outward);
}
