/* math.c: rounding, angles, and the functions of libm. */
#include "ir/ops/special.h"
#include "ir/pointwise.h"
#include "tensor/rounding.h"

#include <math.h>

static Value *unary(const Call *c) {
    return t_unary((Prim)c->variant, c->x[0]);
}

static Value *binary(const Call *c) {
    return t_binary((Prim)c->variant, c->x[0], c->x[1]);
}

static Value *rounding(const Call *c) {
    return dtype_is_integral(c->dtype) ? c->x[0] : unary(c);
}

static Value *round_to_decimals(const Call *c) {
    int64_t decimals = int_arg(c, 1);
    Value *x = c->x[0], *scale = t_number(x, pow(10, fabs((double)decimals)));
    if (decimals < 0)
        return t_mul(t_unary(P_ROUND, t_div(x, scale)), scale);
    return t_div(t_unary(P_ROUND, t_mul(x, scale)), scale);
}

static Value *frac(const Call *c) {
    return t_sub(c->x[0], t_unary(P_TRUNC, c->x[0]));
}

static Value *rsqrt(const Call *c) {
    return t_reciprocal(t_may_round(t_sqrt(c->x[0]), c->dtype));
}

static Value *sinc(const Call *c) {
    Value *x = c->x[0], *turned = t_muln(x, M_PI);
    return t_number_where(t_eqn(x, 0), 1, t_div(t_unary(P_SIN, turned), turned));
}

static Value *to_radians(const Call *c) {
    return t_muln(c->x[0], M_PI / 180);
}

static Value *to_degrees(const Call *c) {
    return t_muln(c->x[0], 180 / M_PI);
}

static Value *angle(const Call *c) {
    Value *x = c->x[0];
    if (dtype_is_complex(c->dtype)) {
        Value *im = t_imag(x);
        return t_binary(P_ATAN2, im, t_real(x));
    }
    Value *of_number = t_number_where(t_ltn(x, 0), M_PI, t_number(x, 0));
    /* That of -0 is 0 in PyTorch 2.13, and pi in 2.16. */
    Value *has_sign = t_sign_bit(x);
    return t_open_where(t_and(t_eqn(x, 0), has_sign), t_where(t_is_nan(x), x, of_number));
}

static Value *polar(const Call *c) {
    require_same_dtypes(c, c->x[0], c->x[1]);
    refuse_halves(c);
    Value *re = t_mul(c->x[0], t_unary(P_COS, c->x[1]));
    return t_complex(re, t_mul(c->x[0], t_unary(P_SIN, c->x[1])));
}

enum { ROUNDS = OP_ARITHMETIC | OP_NO_BOOL | OP_NO_COMPLEX };

/* Changes no value. `check` marks with it where another algorithm may round. */
static Value *may_err(const Call *c) {
    Value *x = c->x[0];
    double ulp = float_ulp(x->dtype, 1), absolute = c->arg[2].re;
    if (c->arg[3].re > 0 && value_count(x).value > 0) {
        Value *sizes = t_number_where(t_not(t_is_finite(x)), 0, t_unary(P_ABS, x));
        Value *shares = t_muln(sizes, 1 / (double)value_count(x).value);
        x = t_may_err_by(x, t_sum_away(shares, dims_below(x->rank)), c->arg[3].re / ulp);
    }
    if (absolute > 0)
        x = t_sub(x, t_subn(t_may_err(t_number(x, absolute), 1 / ulp), absolute));
    return t_may_err(x, c->arg[1].re / ulp);
}

/* Changes no value. An importer marks with it what its language leaves open. */
static Value *open_where(const Call *c) {
    return t_open_where(c->x[1], c->x[0]);
}

const OpRow math_ops[] = {
    {"floor(Operand self)", rounding, ROUNDS, P_FLOOR},
    {"ceil(Operand self)", rounding, ROUNDS, P_CEIL},
    {"trunc(Operand self)", rounding, ROUNDS, P_TRUNC},
    {"round(Operand self)", rounding, ROUNDS, P_ROUND},
    {"round.decimals(Tensor self, *, int decimals)", round_to_decimals,
     OP_ARITHMETIC | OP_FLOATS_ONLY},
    {"frac(Operand self)", frac, OP_ARITHMETIC | OP_FLOATS_ONLY},
    {"sqrt(Operand self)", unary, OP_MATH, P_SQRT},
    {"rsqrt(Operand self)", rsqrt, OP_MATH},
    {"exp(Operand self)", unary, OP_MATH, P_EXP},
    {"exp2(Operand self)", unary, OP_MATH, P_EXP2},
    {"expm1(Operand self)", unary, OP_MATH, P_EXPM1},
    {"log(Operand self)", unary, OP_MATH, P_LOG},
    {"log2(Operand self)", unary, OP_MATH, P_LOG2},
    {"log10(Operand self)", unary, OP_MATH, P_LOG10},
    {"log1p(Operand self)", unary, OP_MATH, P_LOG1P},
    {"sin(Operand self)", unary, OP_MATH, P_SIN},
    {"cos(Operand self)", unary, OP_MATH, P_COS},
    {"tan(Operand self)", unary, OP_MATH, P_TAN},
    {"asin(Operand self)", unary, OP_MATH, P_ASIN},
    {"acos(Operand self)", unary, OP_MATH, P_ACOS},
    {"atan(Operand self)", unary, OP_MATH, P_ATAN},
    {"sinh(Operand self)", unary, OP_MATH, P_SINH},
    {"cosh(Operand self)", unary, OP_MATH, P_COSH},
    {"tanh(Operand self)", unary, OP_MATH, P_TANH},
    {"asinh(Operand self)", unary, OP_MATH, P_ASINH},
    {"acosh(Operand self)", unary, OP_MATH, P_ACOSH},
    {"atanh(Operand self)", unary, OP_MATH, P_ATANH},
    {"erf(Operand self)", unary, REAL_MATH, P_ERF},
    {"erfc(Operand self)", unary, REAL_MATH, P_ERFC},
    {"lgamma(Operand self)", unary, REAL_MATH, P_LGAMMA},
    {"atan2(Operand self, Operand other)", binary, REAL_MATH, P_ATAN2},
    {"hypot(Operand self, Operand other)", binary, OP_ARITHMETIC | OP_FLOATS_ONLY, P_HYPOT},
    {"copysign.Tensor|Scalar(Operand self, Operand other)", binary, REAL_MATH, P_COPYSIGN},
    {"sinc(Tensor self)", sinc, OP_MATH},
    {"deg2rad(Tensor self)", to_radians, REAL_MATH},
    {"rad2deg(Tensor self)", to_degrees, REAL_MATH},
    {"angle(Tensor self)", angle, OP_MATH & ~OP_IN_PLACE},
    {"polar(Tensor abs, Tensor angle)", polar, OP_ELEMENTWISE | OP_FLOATS_ONLY},
    {"tg.may_err(Tensor self, float relative, float absolute, float of_mean=0.0)", may_err,
     OP_ELEMENTWISE | OP_FLOATS_ONLY},
    {"tg.open_where(Tensor self, Tensor condition)", open_where},
    {0},
};
