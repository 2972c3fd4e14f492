/* gradient.c: the backward ops of activations and views. */
#include "ir/ops/window.h"

#include <math.h>

static Value *step(const Call *c, Value *x) {
    return t_may_round(x, c->dtype);
}

static Value *threshold(const Call *c) {
    return t_where(t_le(c->x[1], scalar_arg(c, 2)), t_number(c->x[0], 0), c->x[0]);
}

static Value *leaky_relu(const Call *c) {
    return t_where(t_gtn(c->x[1], 0), c->x[0], t_mul(c->x[0], scalar_arg(c, 2)));
}

static Value *hardtanh(const Call *c) {
    Value *is_flat = t_or(t_le(c->x[1], scalar_arg(c, 2)), t_ge(c->x[1], scalar_arg(c, 3)));
    return t_where(is_flat, t_number(c->x[0], 0), c->x[0]);
}

static Value *sigmoid(const Call *c) {
    return t_mul(step(c, t_mul(c->x[0], step(c, t_one_minus(c->x[1])))), c->x[1]);
}

static Value *hyperbolic_tangent(const Call *c) {
    return t_mul(c->x[0], step(c, t_one_minus(step(c, t_square(c->x[1])))));
}

static Value *silu(const Call *c) {
    Value *x = c->x[1], *gate = t_reciprocal(t_addn(t_exp(t_neg(x)), 1));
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

static Value *dropout(const Call *c) {
    return t_mul(t_mul(c->x[0], c->x[1]), scalar_arg(c, 2));
}

static Value *zeros_of_input(const Call *c) {
    Shape shape = shape_arg(c, 1);
    return t_expand(t_number(c->x[0], 0), &shape);
}

static Value *placed_in(const Call *c, Value *zeros, Value *places) {
    Shape shape = value_shape(zeros), part = value_shape(places);
    return t_reshape(t_scatter(t_flatten(zeros), &places, t_expand(c->x[0], &part), P_COPY, 0),
                     &shape);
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
    {"native_dropout_backward(Tensor grad_output, Tensor mask, float scale)", dropout, POINTWISE},
    {"slice_backward(Tensor grad_output, int[] input_sizes, int dim, int start, int end, int step)",
     slice},
    {"select_backward(Tensor grad_output, int[] input_sizes, int dim, int index)", select_one},
    {0},
};
