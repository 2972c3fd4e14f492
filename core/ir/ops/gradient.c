/* gradient.c: the backward ops of activations and views. */
#include "ir/ops/layer.h"
#include "ir/ops/view_args.h"

#include <math.h>

/* At a NaN, vectorised kernels and the others take different branches. */
static Value *open_at_nan(Value *x, Value *result) {
    return t_open_where(t_is_nan(x), result);
}

static Value *threshold(const Call *c) {
    return t_where(t_le(c->x[1], scalar_arg(c, 2)), t_number(c->x[0], 0), c->x[0]);
}

static Value *leaky_relu(const Call *c) {
    return t_where(t_gtn(c->x[1], 0), c->x[0], t_mul(c->x[0], scalar_arg(c, 2)));
}

static Value *hardtanh(const Call *c) {
    Value *is_flat = t_or(t_le(c->x[1], scalar_arg(c, 2)), t_ge(c->x[1], scalar_arg(c, 3)));
    return open_at_nan(c->x[1], t_where(is_flat, t_number(c->x[0], 0), c->x[0]));
}

static Value *sigmoid(const Call *c) {
    return t_mul(t_step(c, t_mul(c->x[0], t_step(c, t_one_minus(c->x[1])))), c->x[1]);
}

static Value *hyperbolic_tangent(const Call *c) {
    return t_mul(c->x[0], t_step(c, t_one_minus(t_step(c, t_square(c->x[1])))));
}

static Value *logistic(Value *x) {
    return t_reciprocal(t_addn(t_exp(t_neg(x)), 1));
}

static Value *silu(const Call *c) {
    Value *x = c->x[1], *gate = logistic(x);
    return t_mul(t_mul(c->x[0], gate), t_addn(t_mul(x, t_one_minus(gate)), 1));
}

/* gelu(x) is x * (1 + curve) / 2. */
static Value *gelu(const Call *c) {
    const double root_2_over_pi = M_SQRT1_2 * M_2_SQRTPI, cubic = 0.044715;
    Value *x = c->x[1], *curve, *slope;
    if (choice_arg(c, 2, "none|tanh") == 0) {
        curve = t_unary(P_ERF, t_muln(x, M_SQRT1_2));
        slope = t_muln(t_exp(t_muln(t_square(x), -0.5)), root_2_over_pi);
    } else {
        curve = t_tanh(t_muln(t_add(x, t_muln(t_mul(t_square(x), x), cubic)), root_2_over_pi));
        slope = t_mul(t_one_minus(t_square(curve)),
                      t_muln(t_addn(t_muln(t_square(x), 3 * cubic), 1), root_2_over_pi));
    }
    return t_mul(c->x[0], t_muln(t_add(t_addn(curve, 1), t_mul(x, slope)), 0.5));
}

static Value *rrelu(const Call *c) {
    require_same_dtypes(c, c->arg[1].value, c->arg[2].value);
    if (c->arg[5].flag)
        return t_mul(c->x[0], c->x[2]);
    Value *slope = t_muln(t_add(scalar_arg(c, 3), scalar_arg(c, 4)), 0.5);
    return t_where(t_gtn(c->x[1], 0), c->x[0], t_mul(c->x[0], slope));
}

static Value *prelu(const Call *c) {
    Value *gradient = c->x[0], *x = c->x[1], *is_positive = t_gtn(x, 0);
    Value *of_input = t_where(is_positive, gradient, t_mul(gradient, c->x[2]));
    yield(c, of_input);
    return t_expand_as(t_or_zero(t_not(is_positive), t_mul(gradient, x)), of_input);
}

static Value *shrink(const Call *c) {
    Value *is_flat = t_le(t_abs(c->x[1]), t_step(c, scalar_arg(c, 2)));
    return open_at_nan(c->x[1], t_or_zero(t_not(is_flat), c->x[0]));
}

static Value *elu(const Call *c) {
    Value *x = c->x[5], *scale = scalar_arg(c, 2), *input_scale = scalar_arg(c, 3);
    Value *depth = t_mul(scalar_arg(c, 1), scale);
    Value *height = c->arg[4].flag ? t_add(x, depth) : t_mul(depth, t_exp(t_mul(x, input_scale)));
    Value *below = t_mul(t_mul(c->x[0], input_scale), height);
    return open_at_nan(x, t_where(t_len(x, 0), below, t_mul(c->x[0], scale)));
}

static Value *softplus(const Call *c) {
    Value *scaled = t_mul(c->x[1], scalar_arg(c, 2)), *odds = t_exp(scaled);
    Value *smooth = t_div(t_mul(c->x[0], odds), t_addn(odds, 1));
    return t_where(t_gt(scaled, scalar_arg(c, 3)), c->x[0], smooth);
}

static Value *mish(const Call *c) {
    Value *x = c->x[1], *curve = t_tanh(t_log1p(t_exp(x)));
    Value *bend = t_mul(t_mul(x, logistic(x)), t_one_minus(t_square(curve)));
    return t_mul(c->x[0], t_add(curve, bend));
}

/* On a GPU the buffer is empty. */
static Value *log_sigmoid(const Call *c) {
    Value *x = c->x[1], *decay = t_exp(t_neg(t_abs(x)));
    if (value_count(c->x[2]).value) { /* only eager's kernel for CPUs reads this buffer */
        Value *is_foreign = t_lt(t_muln(decay, 0x1p-6), t_subn(t_abs(t_sub(c->x[2], decay)), 1e-7));
        decay = t_open_where(is_foreign, c->x[2]);
    }
    Value *tail = t_div(decay, t_addn(decay, 1));
    return t_mul(c->x[0], t_where(t_ltn(x, 0), t_one_minus(tail), tail));
}

/* Even for f64, some kernels have the sixth in f32. */
static Value *hardsigmoid(const Call *c) {
    Value *sixth = t_number(c->x[0], 1.0 / 6);
    if (c->dtype == F64)
        sixth = t_may_err(sixth, 0x1p27);
    return t_or_zero(t_ltn(t_abs(c->x[1]), 3), t_mul(c->x[0], sixth));
}

static Value *hardswish(const Call *c) {
    Value *x = c->x[1], *bent = t_mul(c->x[0], t_addn(t_divn(x, 3), 0.5));
    return open_at_nan(x, t_or_zero(t_gtn(x, -3), t_where(t_ltn(x, 3), bent, c->x[0])));
}

static Value *glu(const Call *c) {
    Value *x = c->x[1];
    int dim = dim_arg(c, 2, x);
    require(c, x->rank > 0 && x->shape[dim].value % 2 == 0, "needs a dim of even size to halve");
    Size half = size_floordiv(x->shape[dim], size_of(2));
    Value *gate = t_step(c, logistic(t_narrow(x, dim, half, half)));
    Value *slope = t_step(c, t_mul(t_step(c, t_one_minus(gate)), gate));
    Value *of_gate = t_step(c, t_mul(slope, t_narrow(x, dim, size_of(0), half)));
    Value *gradient = t_expand_as(c->x[0], gate);
    return t_cat((Value *[]){t_mul(gate, gradient), t_mul(of_gate, gradient)}, 2, dim);
}

static Value *dropout(const Call *c) {
    Value *kept = t_mul(c->x[0], c->x[1]);
    bool has_signed_zeros = !dtype_is_integral(promoted_dtype(c->arg, 2));
    return t_mul(has_signed_zeros ? kept : t_addn(kept, 0), scalar_arg(c, 2));
}

static Value *zeros_of_input(const Call *c) {
    Shape shape = shape_arg(c, 1);
    return t_expand(t_number(c->x[0], 0), &shape);
}

static Value *placed_in(const Call *c, Value *zeros, Value *places) {
    return t_reshape_as(
        t_scatter(t_flatten(zeros), &places, t_expand_as(c->x[0], places), P_COPY, 0), zeros);
}

static Value *slice(const Call *c) {
    Value *zeros = zeros_of_input(c);
    return placed_in(c, zeros, slice_by_args(c, t_addresses(zeros), 2));
}

static Value *select_one(const Call *c) {
    Value *zeros = zeros_of_input(c);
    require(c, zeros->rank > 0, "needs a tensor with at least one dim");
    int dim = dim_arg(c, 2, zeros);
    return placed_in(c, zeros,
                     t_select(t_addresses(zeros), dim, index_arg(c, 3, zeros->shape[dim])));
}

static Value *diagonal(const Call *c) {
    Value *zeros = zeros_of_input(c);
    return placed_in(c, zeros, diagonal_by_args(c, t_addresses(zeros), 2));
}

/* Windows may overlap, and eager then adds them up in their own dtype. */
static Value *unfold(const Call *c) {
    Value *zeros = t_widen(zeros_of_input(c));
    Value *places =
        T_CALL(c, "unfold", arg_value(t_addresses(zeros)), c->arg[2], c->arg[3], c->arg[4]);
    Shape shape = value_shape(zeros), windows = value_shape(places);
    Size overlap = size_offset(size_floordiv(size_offset(c->arg[3].size, -1), c->arg[4].size), 1);
    Value *parts = t_may_round_often(tensor_of_shape(c, "grad_in", &windows), c->dtype,
                                     roundings_of_narrow_sum(overlap));
    DimSet colliding = (1U << dim_arg(c, 2, zeros) | 1U << zeros->rank) & dims_below(places->rank);
    Value *sums = t_scatter(t_flatten(zeros), &places, parts, P_ADD, colliding);
    return t_cast(t_reshape(sums, &shape), c->dtype);
}

#define OF_INPUT "(Tensor grad_output, Tensor self"
#define OF_RESULT "(Tensor grad_output, Tensor output"

enum { POINTWISE = OP_ELEMENTWISE | OP_PROMOTES | OP_FLOATS_ONLY };

const OpRow gradient_ops[] = {
    {"threshold_backward" OF_INPUT ", Scalar threshold)", threshold, POINTWISE},
    {"leaky_relu_backward" OF_INPUT ", Scalar negative_slope, bool self_is_result)", leaky_relu,
     POINTWISE},
    {"hardtanh_backward" OF_INPUT ", Scalar min_val, Scalar max_val)", hardtanh, POINTWISE},
    {"sigmoid_backward" OF_RESULT ")", sigmoid, POINTWISE},
    {"tanh_backward" OF_RESULT ")", hyperbolic_tangent, POINTWISE},
    {"silu_backward" OF_INPUT ")", silu, POINTWISE},
    {"gelu_backward" OF_INPUT ", *, str approximate='none')", gelu, POINTWISE},
    {"rrelu_with_noise_backward" OF_INPUT
     ", Tensor noise, Scalar lower, Scalar upper, bool training, bool self_is_result)",
     rrelu, POINTWISE},
    {"_prelu_kernel_backward" OF_INPUT ", Tensor weight)", prelu, POINTWISE},
    {"hardshrink_backward(Tensor grad_out, Tensor self, Scalar lambd)", shrink, POINTWISE},
    {"softshrink_backward" OF_INPUT ", Scalar lambd)", shrink, POINTWISE},
    {"elu_backward(Tensor grad_output, Scalar alpha, Scalar scale, Scalar input_scale, "
     "bool is_result, Tensor self_or_result)",
     elu, POINTWISE},
    {"softplus_backward" OF_INPUT ", Scalar beta, Scalar threshold)", softplus, POINTWISE},
    {"mish_backward" OF_INPUT ")", mish, POINTWISE},
    {"log_sigmoid_backward" OF_INPUT ", Tensor buffer)", log_sigmoid, POINTWISE},
    {"hardsigmoid_backward" OF_INPUT ")", hardsigmoid, POINTWISE},
    {"hardswish_backward" OF_INPUT ")", hardswish, POINTWISE},
    {"glu_backward" OF_INPUT ", int dim)", glu, POINTWISE & ~OP_ELEMENTWISE},
    {"native_dropout_backward(Tensor grad_output, Tensor mask, float scale)", dropout,
     OP_ELEMENTWISE | OP_PROMOTES | OP_TO_FLOAT},
    {"slice_backward(Tensor grad_output, int[] input_sizes, int dim, int start, int end, int step)",
     slice},
    {"select_backward(Tensor grad_output, int[] input_sizes, int dim, int index)", select_one},
    {"diagonal_backward(Tensor grad_output, int[] input_sizes, int offset, int dim1, int dim2)",
     diagonal},
    {"unfold_backward(Tensor grad_in, int[] input_sizes, int dim, int size, int step)", unfold},
    {0},
};
