#include "ir/ops/layer.h"

#include <math.h>

Value *tensor_of_shape(const Call *c, const char *name, const Shape *shape) {
    Value *x = tensor_named(c, name);
    if (!x)
        return NULL;
    Shape given = value_shape(x);
    require(c, shape_equal(shape, &given), "'%s' must have shape %s, but is %s", name,
            shape_text(c->graph, shape), value_type_text(x));
    return t_widen(x);
}

DType dtype_of_parameters(const Call *c, Value *const *parameters, int count) {
    const Value *first = NULL;
    for (int i = 0; i < count; i++) {
        first = first ? first : parameters[i];
        if (first)
            require_same_dtypes(c, first, parameters[i]);
    }
    if (first && first->dtype != dtype_arithmetic(c->dtype))
        require_same_dtypes(c, c->x[0], first);
    return first ? first->dtype : c->dtype;
}

DType dtype_of_saved(const Call *c, DType of_parameters) {
    return arg_named(c, "f32_statistics").flag ? dtype_arithmetic(of_parameters) : of_parameters;
}

Value *t_saved(Value *statistic, const Shape *shape) {
    return t_may_round_often(t_widen(t_reshape(statistic, shape)), statistic->dtype, 1);
}

/* Some kernels subtract the mean first, and others fold all into one factor and one shift, which
 * loses more digits. They part ways at an infinite factor, and in the sign of a zero. */
Value *standardized(Value *x, Value *mean, Value *inverse, Value *weight, Value *bias,
                    DType of_steps) {
    Value *factor = weight ? t_mul(inverse, weight) : inverse;
    Value *shift = t_open_where(t_eqn(t_abs(factor), INFINITY), t_mul(mean, factor));
    Value *scaled = t_eager_rounds(t_sub(t_mul(x, factor), shift), of_steps, 3);
    return t_any_zero(bias ? t_add(scaled, bias) : scaled);
}

Value *saved_mean(const Value *x, Value *mean) {
    Shape shape = value_shape(mean);
    if (value_count(x).value == 0)
        return t_filled(x->graph, mean->dtype, &shape, 0);
    return t_open_where(t_eqn(t_abs(mean), INFINITY), mean);
}

Value *in_format_of(const Value *input, Value *result) {
    if (!value_looks_channels_last(input))
        return result;
    DimOrder order = order_channels_last(input->rank);
    return t_copy_in_order(result, &order);
}

Value *t_filled(Graph *graph, DType dtype, const Shape *shape, double number) {
    Arg literal = dtype_is_integral(dtype) ? arg_int((int64_t)number) : arg_float(number);
    return t_copy(t_expand(t_const(graph, literal, dtype), shape));
}

Value *t_unspecified(Graph *graph, DType dtype, const Shape *shape) {
    return t_open_where(t_const(graph, arg_bool(true), BOOL), t_filled(graph, dtype, shape, 0));
}

Value *t_or_zero(Value *condition, Value *x) {
    return t_where(condition, x, t_number(x, 0));
}

Value *t_may_round_often(Value *x, DType dtype, int64_t count) {
    if (!dtype_is_half(dtype))
        return x;
    Value *step = t_copy(x);
    step->leeway = (Leeway){.roundings = count, .dtype = dtype};
    return step;
}

Value *t_eager_rounds(Value *x, DType dtype, int64_t count) {
    Value *step = t_may_round_often(x, dtype, count);
    if (step != x)
        step->leeway.rounder = OF_EAGER;
    return step;
}

/* The worst case of a long sum would accept anything, so it is allowed only that of a short one. */
int64_t roundings_of_narrow_sum(Size count) {
    const int64_t longest = 8;
    return count.value < longest ? count.value : longest;
}

Value *t_narrow_terms(Value *terms, DType dtype, Size count) {
    return t_eager_rounds(terms, dtype, roundings_of_narrow_sum(count));
}
