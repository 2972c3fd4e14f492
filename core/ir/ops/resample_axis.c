#include "ir/ops/resample_axis.h"

#include <math.h>

static Value *size_in(const Axis *axis, Size size, DType dtype) {
    return t_const(axis->graph, arg_size(size), dtype);
}

/* How far apart the results lie in the original. */
static Value *step_of(const Axis *axis, DType dtype) {
    Size from = size_offset(axis->from, -axis->aligns_corners);
    Size to = size_offset(axis->to, -axis->aligns_corners);
    if (to.value == 0)
        return size_in(axis, to, dtype);
    if (axis->factor > 0 && !axis->aligns_corners)
        return t_const(axis->graph, arg_float(1 / axis->factor), dtype);
    return t_div(size_in(axis, from, dtype), size_in(axis, to, dtype));
}

static double present_step(const Axis *axis) {
    double from = (double)axis->from.value - axis->aligns_corners;
    double to = (double)axis->to.value - axis->aligns_corners;
    return to == 0 ? 0 : axis->factor > 0 && !axis->aligns_corners ? 1 / axis->factor : from / to;
}

static Value *scaled_places(const Axis *axis, Value *step) {
    Value *places = t_cast(t_iota(axis->graph, axis->to), step->dtype);
    return t_mul(axis->is_centred ? t_addn(places, 0.5) : places, step);
}

/* The product is exact in f64, so the cast rounds it just as eager's f32 product is rounded. */
static Value *nearest_by(const Axis *axis, Value *step) {
    return clamp_place(t_cast(t_cast(scaled_places(axis, step), F32), I64), axis->from);
}

/* Some kernels keep the step in f64 for f64, and some ignore the factor if the size stays or
 * doubles. Where that picks another element, PyTorch does not say which is right. */
Value *axis_nearest(const Axis *axis, DType dtype) {
    Value *step = step_of(axis, F64);
    Value *places = nearest_by(axis, t_cast(t_cast(step, F32), F64));
    Value *agree = t_eq(places, dtype == F64 ? nearest_by(axis, step) : places);
    if (axis->factor > 0) {
        Value *from = size_in(axis, axis->from, I64), *to = size_in(axis, axis->to, I64);
        Value *has_shortcut = t_eq(to, from);
        if (!axis->is_centred)
            has_shortcut = t_or(has_shortcut, t_eq(to, t_muln(from, 2)));
        Value *shortcut = t_div(t_mul(t_iota(axis->graph, axis->to), from), to);
        agree = t_and(agree, t_or(t_not(has_shortcut), t_eq(places, shortcut)));
    }
    return t_open_where(t_not(agree), places);
}

static Value *coordinates(const Axis *axis, DType dtype) {
    Value *scaled = scaled_places(axis, step_of(axis, dtype));
    Value *coordinate = axis->is_centred ? t_subn(scaled, 0.5) : scaled;
    if (axis->is_antialiased)
        return coordinate;
    if (axis->filter == LINEAR)
        coordinate = t_maxn(coordinate, 0);
    return t_min(coordinate, size_in(axis, axis->from, dtype));
}

static Size most_stretch(const Axis *axis) {
    if (!axis->is_antialiased || (axis->aligns_corners && axis->to.value == 1))
        return size_of(1);
    if (axis->factor > 0 && !axis->aligns_corners)
        return size_of((int64_t)ceil(fmin(1 / axis->factor, INT32_MAX)));
    Size to = size_offset(axis->to, -axis->aligns_corners);
    return size_max(size_ceildiv(size_offset(axis->from, -axis->aligns_corners), to), size_of(1));
}

static Taps taps_of(const Axis *axis, DType dtype) {
    Value *stretch = axis->is_antialiased ? t_maxn(step_of(axis, dtype), 1) : NULL;
    return taps_around(axis->filter, coordinates(axis, dtype), anchor_near(coordinates(axis, F64)),
                       stretch, most_stretch(axis));
}

/* Beyond the border, antialiasing leaves taps out, and the others repeat the border. */
static Weights weigh(const Axis *axis, DType dtype) {
    Taps taps = taps_of(axis, dtype_arithmetic(dtype));
    DType steps = axis->filter == LINEAR ? dtype : F64; /* eager rounds only this distance */
    Value *weights = filter_weight(axis->filter, taps.distances, steps);
    if (axis->is_antialiased)
        taps.is_read = t_and(taps.is_read, is_place_inside(taps.places, axis->from));
    weights = t_where(taps.is_read, weights, t_number(weights, 0));
    if (axis->is_antialiased) {
        Value *total = t_reduce(weights, P_ADD, 2);
        weights = t_div(weights, t_where(t_eqn(total, 0), t_number(total, 1), total));
    }
    return (Weights){clamp_place(taps.places, axis->from), weights, taps.is_read};
}

Weights axis_weights(const Axis *axis, DType dtype) {
    Weights w = weigh(axis, dtype);
    w.weights = t_may_round(w.weights, dtype);
    return w;
}

/* Taps that repeat the border give their weights to the first of them. */
static Value *merged_at_borders(const Weights *w) {
    Value *is_same = t_eq(t_unsqueeze(w->places, 2), t_unsqueeze(w->places, 1));
    Value *each = t_where(is_same, t_unsqueeze(w->weights, 1), t_number(w->weights, 0));
    Value *first = t_squeeze(t_argmax(t_cast(is_same, U8), 2), 4);
    Value *is_first = t_eq(first, t_iota(first->graph, first->shape[1]));
    return t_where(is_first, t_sum_away(each, 4), t_number(each, 0));
}

/* Eager takes the most bits, up to 22, with which the largest weight fits an i16. */
Weights axis_fixed_weights(const Axis *axis, Value **precision) {
    Weights w = weigh(axis, F64);
    Value *weights = axis->is_antialiased ? w.weights : merged_at_borders(&w);
    Value *largest = t_squeeze(t_reduce(weights, P_MAX, 3), 3);
    Value *bits = t_addn(t_iota(axis->graph, size_of(22)), 1), *one = t_number(bits, 1);
    Value *tried = t_mul(largest, t_cast(t_binary(P_SHL, one, bits), F64));
    *precision = t_sum_away(t_cast(t_ltn(tried, INT16_MAX + 0.5), I64), 1);
    Value *scaled = t_mul(weights, t_cast(t_binary(P_SHL, one, *precision), F64));
    Value *half = t_where(t_ltn(scaled, 0), t_number(scaled, -0.5), t_number(scaled, 0.5));
    w.weights = t_cast(t_add(scaled, half), I64);
    return w;
}

int64_t axis_most_uses(const Axis *axis) {
    double step = present_step(axis), to = (double)axis->to.value;
    double taps = axis->filter == NEAREST ? 1 : 2 * filter_radius(axis->filter);
    double beyond = step > 0 ? fmax(0, to - (double)axis->from.value / step) : 0;
    double readers = step > 0 ? ceil(taps / (axis->is_antialiased ? fmin(step, 1) : step)) : to;
    return (int64_t)fmin(readers + 1 + beyond * taps, to * taps);
}
