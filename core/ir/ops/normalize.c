/* normalize.c: softmax and the norms. */
#include "ir/define.h"

#include <math.h>

/* The variant is true for the logarithm. */
static Value *softmax_in(const Call *c, Value *x, DType dtype) {
    DimSet dims = dims_arg(c, 1, x);
    require(c, dtype_is_float(dtype), "needs floats, got %s", dtype_name(dtype));
    if (value_count(x).value == 0)
        return t_cast(x, dtype);
    x = t_widen(x);
    Value *shifted = t_sub(x, t_reduce(x, P_MAX, dims)), *weights = t_exp(shifted);
    Value *total = t_reduce(weights, P_ADD, dims);
    if (c->variant)
        return t_cast(t_sub(shifted, t_may_round(t_log(t_may_round(total, dtype)), dtype)), dtype);
    if (!dims_have(dims, x->rank ? x->rank - 1 : 0)) /* then eager keeps them in its result */
        t_may_round(weights, dtype);
    return t_cast(t_div(weights, total), dtype);
}

static Value *raw_softmax(const Call *c) {
    require(c, !c->arg[2].flag || c->dtype == F16, "half_to_float needs f16");
    return softmax_in(c, c->x[0], c->arg[2].flag ? F32 : c->dtype);
}

static Value *softmax(const Call *c) {
    DType dtype = dtype_arg(c, 2, c->dtype);
    return softmax_in(c, t_cast(c->x[0], dtype), dtype);
}

/* A row that is masked out entirely gives zeros, where softmax gives NaN. */
static Value *safe_softmax(const Call *c) {
    Value *plain = softmax(c), *is_masked = t_eqn(t_widen(c->x[0]), -INFINITY);
    Value *is_row_masked = t_reduce(is_masked, P_MUL, dims_arg(c, 1, plain));
    return t_where(is_row_masked, t_number(plain, 0), plain);
}

/* The trailing dims that the argument normalized_shape covers. */
static DimSet normalized_dims(const Call *c) {
    Value *x = c->x[0];
    Shape wanted = shape_arg(c, 1);
    int first = x->rank - wanted.rank;
    Shape trailing = first < 0 ? (Shape){0} : shape_from(x->shape + first, wanted.rank);
    require(c, wanted.rank > 0 && shape_equal(&trailing, &wanted),
            "%s does not end in the shape %s", value_type_text(x), shape_text(c->graph, &wanted));
    return dims_below(x->rank) & ~dims_below(first);
}

/* Applies the weight or bias in argument `index`, if there is one. */
static Value *affine(const Call *c, Value *x, Prim prim, int index) {
    if (!c->x[index])
        return x;
    Shape wanted = shape_arg(c, 1), given = value_shape(c->x[index]);
    require(c, shape_equal(&wanted, &given), "'%s' must have shape %s, but is %s",
            c->op->params.items[index].name, shape_text(c->graph, &wanted),
            value_type_text(c->x[index]));
    if (c->x[index]->dtype != x->dtype)
        require_same_dtypes(c, c->x[0], c->x[index]);
    return t_binary(prim, x, t_widen(c->x[index]));
}

static Value *inverse_deviation(Value *centred, DimSet dims, Value *epsilon) {
    return t_reciprocal(t_sqrt(t_add(t_mean(t_square(centred), dims), epsilon)));
}

/* The variant is true when the statistics are results too. */
static Value *layer_norm(const Call *c) {
    DimSet dims = normalized_dims(c);
    Value *x = t_widen(c->x[0]), *mean = t_mean(x, dims), *centred = t_sub(x, mean);
    Value *scale = inverse_deviation(centred, dims, scalar_arg(c, 4));
    yield(c, t_cast(affine(c, affine(c, t_mul(centred, scale), P_MUL, 2), P_ADD, 3), c->dtype));
    if (!c->variant)
        return NULL;
    DType of_statistics = c->x[2] ? c->x[2]->dtype : c->x[3] ? c->x[3]->dtype : c->dtype;
    Shape shape = value_shape(mean);
    if (value_count(x).value == 0) /* eager's mean of nothing is 0 here */
        mean = t_expand(t_number(x, 0), &shape);
    yield(c, t_cast(mean, of_statistics));
    return t_cast(scale, of_statistics);
}

static Value *rms_norm(const Call *c) {
    if (dtype_is_complex(c->dtype))
        graph_unsupported(c->graph, "tgdb lacks it for %s", dtype_name(c->dtype));
    Value *x = t_widen(c->x[0]);
    Value *epsilon = is_given(c, 3) ? scalar_arg(c, 3) : t_number(x, ulp_of(x->dtype, 1));
    Value *scaled = t_mul(x, inverse_deviation(x, normalized_dims(c), epsilon));
    return t_cast(affine(c, scaled, P_MUL, 2), c->dtype);
}

const OpRow normalize_ops[] = {
    {"_softmax(Tensor self, int dim, bool half_to_float)", raw_softmax, 0, false},
    {"_log_softmax(Tensor self, int dim, bool half_to_float)", raw_softmax, 0, true},
    {"softmax.int(Tensor self, int dim, DType? dtype=none)", softmax, 0, false},
    {"log_softmax.int(Tensor self, int dim, DType? dtype=none)", softmax, 0, true},
    {"_safe_softmax(Tensor self, int dim, DType? dtype=none)", safe_softmax, 0, false},
    {"native_layer_norm(Tensor input, int[] normalized_shape, Tensor? weight, Tensor? bias, "
     "float eps)",
     layer_norm, OP_FLOATS_ONLY, true},
    {"layer_norm(Tensor input, int[] normalized_shape, Tensor? weight=none, Tensor? bias=none, "
     "float eps=1e-05, bool cudnn_enable=true)",
     layer_norm, OP_FLOATS_ONLY, false},
    {"rms_norm(Tensor input, int[] normalized_shape, Tensor? weight=none, float? eps=none)",
     rms_norm, OP_NO_BOOL | OP_NO_INT},
    {0},
};
