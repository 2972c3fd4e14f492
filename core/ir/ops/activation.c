/* activation.c: the activation functions of neural networks. */
#include "ir/ops/draw.h"
#include "ir/ops/layer.h"

#include <math.h>

static Value *relu(const Call *c) {
    return t_max(t_number(c->x[0], 0), c->x[0]);
}

static Value *one_plus_exp_of_minus(Value *x) {
    return t_addn(t_exp(t_neg(x)), 1);
}

static Value *sigmoid(const Call *c) {
    return t_reciprocal(one_plus_exp_of_minus(c->x[0]));
}

static Value *silu(const Call *c) {
    return t_div(c->x[0], one_plus_exp_of_minus(c->x[0]));
}

static Value *gelu(const Call *c) {
    Value *x = c->x[0], *curve;
    if (choice_arg(c, 1, "none|tanh") == 0) {
        curve = t_unary(P_ERF, t_muln(x, M_SQRT1_2));
    } else {
        Value *cubic = t_add(x, t_muln(t_mul(t_square(x), x), 0.044715));
        curve = t_tanh(t_muln(cubic, M_SQRT1_2 * M_2_SQRTPI));
    }
    Value *half = t_muln(x, 0.5);
    return t_any_zero(t_mul(half, t_addn(curve, 1))); /* oneDNN gives 0 for -0 */
}

static Value *leaky_relu(const Call *c) {
    Value *x = c->x[0];
    return t_where(t_gtn(x, 0), x, t_mul(x, scalar_arg(c, 1)));
}

static Value *rrelu(const Call *c) {
    if (arg_named(c, "training").flag)
        graph_unsupported(c->graph, "tgdb cannot write the random slopes in place; for training, "
                                    "call rrelu_with_noise_functional");
    int lower = param_place(c, "lower");
    Value *slope = t_muln(t_add(scalar_arg(c, lower), scalar_arg(c, lower + 1)), 0.5);
    Value *x = t_widen(c->x[0]);
    return t_cast(t_where(t_gtn(x, 0), x, t_mul(x, slope)), c->dtype);
}

/* The slopes are the second result, and 1 where the input is positive. */
static Value *rrelu_drawing(const Call *c) {
    if (!arg_named(c, "training").flag) {
        yield(c, rrelu(c));
        return t_copy(c->x[1]);
    }
    Shape shape = value_shape(c->x[0]);
    Value *x = t_widen(c->x[0]), *lower = scalar_arg(c, 2), *upper = scalar_arg(c, 3);
    Value *drawn = t_add(lower, t_mul(draw_uniform(c, &shape, x->dtype, 0), t_sub(upper, lower)));
    Value *slopes = t_cast(t_where(t_len(x, 0), drawn, t_number(x, 1)), c->dtype);
    /* Eager multiplies by the slope before it rounds that. */
    yield(c, t_cast(t_mul(x, t_may_round_often(t_widen(slopes), c->dtype, 2)), c->dtype));
    return slopes;
}

/* The variant is true when the weight is one number, or a vector along the channels. */
static Value *prelu(const Call *c) {
    Value *x = c->x[0], *weight = c->x[1];
    require_same_dtypes(c, c->arg[0].value, c->arg[1].value);
    if (c->variant) {
        int64_t count = value_count(weight).value;
        require(c, weight->rank <= 1 && (count == 1 || (x->rank > 1 && count == x->shape[1].value)),
                "needs one weight, or one for each channel");
        weight = count == 1 ? t_reshape(weight, &(Shape){0}) : t_along_channels(weight, x->rank);
    }
    return t_where(t_gtn(x, 0), x, t_mul(x, weight));
}

static Value *hardshrink(const Call *c) {
    Value *x = c->x[0];
    return t_where(t_le(t_abs(x), t_step(c, scalar_arg(c, 1))), t_number(x, 0), x);
}

static Value *softshrink(const Call *c) {
    require(c, !arg_is_number(c->arg[1]) || arg_number(c->arg[1]).re >= 0,
            "lambd cannot be negative");
    require_fits(c, c->arg[1], c->dtype);
    Value *x = c->x[0], *limit = t_step(c, scalar_arg(c, 1));
    Value *shrunk = t_sub(x, t_binary(P_COPYSIGN, limit, x));
    return t_any_zero(t_where(t_le(t_abs(x), limit), t_number(x, 0), shrunk));
}

static Value *exponential_unit(Value *x, Value *alpha, Value *scale, Value *input_scale) {
    Value *below = t_mul(t_unary(P_EXPM1, t_mul(x, input_scale)), t_mul(alpha, scale));
    return t_where(t_len(x, 0), below, t_mul(x, scale));
}

static Value *elu(const Call *c) {
    return exponential_unit(c->x[0], scalar_arg(c, 1), scalar_arg(c, 2), scalar_arg(c, 3));
}

static Value *celu(const Call *c) {
    require(c, !arg_is(c->arg[1], 0), "alpha cannot be 0");
    Value *alpha = scalar_arg(c, 1);
    return exponential_unit(c->x[0], alpha, t_number(alpha, 1), t_reciprocal(alpha));
}

static Value *selu(const Call *c) {
    Value *x = c->x[0];
    return exponential_unit(x, t_number(x, 1.6732632423543772), t_number(x, 1.0507009873554805),
                            t_number(x, 1));
}

static Value *softplus(const Call *c) {
    Value *beta = scalar_arg(c, 1), *scaled = t_mul(c->x[0], beta);
    Value *smooth = t_div(t_log1p(t_exp(scaled)), beta);
    return t_where(t_gt(scaled, scalar_arg(c, 2)), c->x[0], smooth);
}

static Value *mish(const Call *c) {
    return t_mul(c->x[0], t_tanh(t_log1p(t_exp(c->x[0]))));
}

/* The variant is true when the exponential is a result too, as it is on a CPU. */
static Value *log_sigmoid(const Call *c) {
    Value *x = c->x[0], *below = t_minn(x, 0), *decay = t_exp(t_neg(t_abs(x)));
    yield(c, t_sub(below, t_log1p(decay)));
    return c->variant ? decay : NULL;
}

static Value *hardtanh(const Call *c) {
    for (int limit = 1; limit <= 2; limit++) {
        require_fits(c, c->arg[limit], c->dtype);
        require(
            c, c->dtype != U8 || !arg_is_number(c->arg[limit]) || arg_number(c->arg[limit]).re > -1,
            "u8 cannot have a negative limit");
    }
    Value *raised = t_max(scalar_arg(c, 1), c->x[0]);
    return t_min(scalar_arg(c, 2), raised);
}

static Value *between_0_and_6(Value *x) {
    return t_minn(t_maxn(x, 0), 6);
}

static Value *relu6(const Call *c) {
    return between_0_and_6(c->x[0]);
}

static Value *hardsigmoid(const Call *c) {
    return t_divn(between_0_and_6(t_addn(c->x[0], 3)), 6);
}

static Value *hardswish(const Call *c) {
    return t_divn(t_mul(c->x[0], between_0_and_6(t_addn(c->x[0], 3))), 6);
}

static Value *threshold(const Call *c) {
    require_fits(c, c->arg[2], c->dtype);
    Value *is_low = t_le(c->x[0], scalar_arg(c, 1));
    return t_where(is_low, scalar_arg(c, 2), c->x[0]);
}

static Value *glu(const Call *c) {
    Value *x = c->x[0];
    int dim = dim_arg(c, 1, x);
    require(c, x->rank > 0 && x->shape[dim].value % 2 == 0, "needs a dim of even size to halve");
    Size half = size_floordiv(x->shape[dim], size_of(2));
    Value *gate = t_reciprocal(one_plus_exp_of_minus(t_narrow(x, dim, half, half)));
    return t_mul(t_narrow(x, dim, size_of(0), half), gate);
}

#define SLOPES "Scalar lower=0.125, Scalar upper=0.3333333333333333, bool training=false)"

enum {
    ON_FLOATS = OP_ARITHMETIC | OP_FLOATS_ONLY,
    ON_REALS = OP_ARITHMETIC | OP_NO_BOOL | OP_NO_COMPLEX,
};

const OpRow activation_ops[] = {
    {"relu(Tensor self)", relu, ON_REALS},
    {"relu6(Tensor self)", relu6, ON_REALS},
    {"sigmoid(Tensor self)", sigmoid, OP_MATH},
    {"silu(Tensor self)", silu, OP_ARITHMETIC | OP_NO_BOOL | OP_NO_INT},
    {"gelu(Tensor self, *, str approximate='none')", gelu, ON_FLOATS},
    {"leaky_relu(Tensor self, Scalar negative_slope=0.01)", leaky_relu, ON_FLOATS},
    {"elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1)", elu, ON_FLOATS},
    {"celu(Tensor self, Scalar alpha=1.0)", celu, ON_FLOATS},
    {"selu(Tensor self)", selu, ON_FLOATS},
    {"softplus(Tensor self, Scalar beta=1, Scalar threshold=20)", softplus,
     ON_FLOATS & ~OP_IN_PLACE},
    {"mish(Tensor self)", mish, ON_FLOATS},
    {"log_sigmoid(Tensor self)", log_sigmoid, OP_PROMOTES | OP_FLOATS_ONLY},
    {"log_sigmoid_forward(Tensor self)", log_sigmoid, OP_PROMOTES | OP_FLOATS_ONLY, true},
    {"rrelu(Tensor self, " SLOPES, rrelu, ON_FLOATS},
    {"rrelu_with_noise(Tensor self, Tensor noise, " SLOPES, rrelu, ON_FLOATS},
    {"rrelu_with_noise_functional(Tensor self, Tensor noise, " SLOPES, rrelu_drawing,
     OP_FLOATS_ONLY | OP_KEEPS_ORDER | OP_RANDOM},
    {"prelu(Tensor self, Tensor weight)", prelu, ON_FLOATS & ~OP_IN_PLACE, true},
    {"_prelu_kernel(Tensor self, Tensor weight)", prelu, ON_FLOATS & ~OP_IN_PLACE, false},
    {"hardshrink(Tensor self, Scalar lambd=0.5)", hardshrink, ON_FLOATS & ~OP_IN_PLACE},
    {"softshrink(Tensor self, Scalar lambd=0.5)", softshrink, ON_FLOATS & ~OP_IN_PLACE},
    {"hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1)", hardtanh, ON_REALS},
    {"hardsigmoid(Tensor self)", hardsigmoid, ON_FLOATS},
    {"hardswish(Tensor self)", hardswish, ON_FLOATS},
    {"threshold(Tensor self, Scalar threshold, Scalar value)", threshold, ON_REALS},
    {"glu(Tensor self, int dim=-1)", glu, OP_PROMOTES | OP_KEEPS_ORDER | OP_FLOATS_ONLY},
    {0},
};
