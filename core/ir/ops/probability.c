/* probability.c: logarithms of probabilities and odds, and the normal distribution. */
#include "ir/ops/special.h"

#include <math.h>

/* The real parts decide which operand is factored out. */
static Value *complex_logaddexp(Value *a, Value *b) {
    Value *a_re = t_real(a), *b_re = t_real(b), *is_a_less = t_lt(a_re, b_re);
    Value *low = t_where(is_a_less, a, b), *high = t_where(is_a_less, b, a);
    Value *sum = t_add(high, t_log1p(t_exp(t_sub(low, high))));
    Value *are_both_infinite = t_and(t_is_inf(a_re), t_eq(a_re, b_re));
    Value *at_infinity = t_open_where(t_gtn(a_re, 0), low);
    return t_where(are_both_infinite, at_infinity, sum);
}

static Value *logaddexp(const Call *c) {
    Value *a = c->x[0], *b = c->x[1];
    if (dtype_is_complex(c->dtype))
        return complex_logaddexp(a, b);
    Value *excess = t_log1p(t_unary((Prim)c->variant, t_neg(t_abs(t_sub(a, b)))));
    Value *sum = t_add(t_max(a, b), c->variant == P_EXP2 ? t_muln(excess, M_LOG2E) : excess);
    return t_where(t_and(t_is_inf(a), t_eq(a, b)), a, sum);
}

static Value *times_logarithm(const Call *c) {
    Value *x = c->x[0], *y = c->x[1];
    Value *product = t_mul(x, t_may_round(t_unary((Prim)c->variant, y), c->dtype));
    return t_number_where(t_and(t_eqn(x, 0), t_not(t_is_nan(y))), 0, product);
}

static Value *entropy(const Call *c) {
    Value *x = c->x[0], *product = t_mul(t_neg(x), t_may_round(t_log(x), c->dtype));
    return t_number_where(t_ltn(x, 0), -INFINITY, t_number_where(t_eqn(x, 0), 0, product));
}

typedef struct Range {
    Value *is_limited, *low, *high;
} Range;

/* The probabilities that logit's `eps` lets through. A negative one is as good as none. */
static Range range_of_eps(const Call *c, int index) {
    Value *eps = is_given(c, index) ? scalar_arg(c, index) : t_number(c->x[0], -1);
    Value *is_limited = t_gen(eps, 0), *low = t_may_round(t_maxn(eps, 0), c->dtype);
    return (Range){is_limited, low, t_may_round(t_one_minus(low), c->dtype)};
}

static Value *logit(const Call *c) {
    Value *p = c->x[0];
    if (is_given(c, 1)) {
        Range range = range_of_eps(c, 1);
        Value *clamped = t_where(t_lt(p, range.low), range.low, t_min(p, range.high));
        p = t_where(range.is_limited, clamped, p);
    }
    Value *against = t_may_round(t_one_minus(p), c->dtype);
    return t_log(t_may_round(t_div(p, against), c->dtype));
}

/* Eager's vector and scalar kernels disagree on the slope at -0, and on whether NaN is in range. */
static Value *logit_backward(const Call *c) {
    Value *p = c->x[1];
    Range range = range_of_eps(c, 2);
    Value *against = t_may_round(t_one_minus(p), c->dtype);
    Value *slope = t_div(c->x[0], t_may_round(t_mul(p, against), c->dtype));
    Value *outside = t_number_where(range.is_limited, 0, t_number(p, NAN));
    Value *gradient = t_where(t_or(t_lt(p, range.low), t_gt(p, range.high)), outside, slope);
    Value *is_minus_zero = t_eqn(t_reciprocal(p), -INFINITY);
    return t_open_where(t_or(is_minus_zero, t_and(range.is_limited, t_is_nan(p))), gradient);
}

static Value *inverse_erf(const Call *c) {
    return t_unary(P_ERFINV, c->x[0]);
}

/* exp(x^2) erfc(x). Far to the right, where the factors leave the range, it is Laplace's continued
 * fraction 1 / (x + (1/2) / (x + (2/2) / (x + ...))), over the root of pi. */
static Value *scaled_erfc(Value *x) {
    enum { FAR = 5, DEPTH = 20 };
    Value *fraction = x;
    for (int k = DEPTH; k > 0; k--)
        fraction = t_add(x, t_div(t_number(x, k / 2.0), fraction));
    Value *far = t_div(t_number(x, M_2_SQRTPI / 2), fraction);
    Value *growth = t_exp(t_square(x)), *near = t_mul(growth, t_unary(P_ERFC, x));
    return t_where(t_gen(x, FAR), far, near);
}

static Value *erfcx(const Call *c) {
    refuse_halves(c);
    return scaled_erfc(c->x[0]);
}

static Value *normal_cdf(const Call *c) {
    Value *scaled = t_may_round(t_muln(c->x[0], M_SQRT1_2), c->dtype);
    return t_muln(t_addn(t_may_round(t_unary(P_ERF, scaled), c->dtype), 1), 0.5);
}

static Value *log_normal_cdf(const Call *c) {
    refuse_halves(c);
    Value *x = c->x[0], *scaled = t_muln(x, M_SQRT1_2);
    Value *left = t_log(t_muln(scaled_erfc(t_neg(scaled)), 0.5));
    Value *right = t_log1p(t_muln(t_unary(P_ERFC, scaled), -0.5));
    return t_where(t_ltn(x, -1), t_sub(left, t_square(scaled)), right);
}

static Value *normal_quantile(const Call *c) {
    refuse_halves(c);
    Value *root = t_unary(P_ERFCINV, t_muln(c->x[0], 2));
    return t_sub(t_number(root, 0), t_muln(root, M_SQRT2));
}

enum { PLAIN = OP_ELEMENTWISE | OP_PROMOTES };

const OpRow probability_ops[] = {
    {"logaddexp(Tensor self, Tensor other)", logaddexp, PLAIN | OP_NO_BOOL | OP_NO_INT, P_EXP},
    {"logaddexp2(Tensor self, Tensor other)", logaddexp, PLAIN | OP_FLOATS_ONLY, P_EXP2},
    {"xlogy.Tensor|Scalar_Self|Scalar_Other(Operand self, Operand other)", times_logarithm,
     REAL_MATH | OP_NARROW_SCALARS, P_LOG},
    {"special_xlog1py.default|self_scalar|other_scalar(Operand self, Operand other)",
     times_logarithm, SPECIAL | OP_NARROW_SCALARS, P_LOG1P},
    {"special_entr(Tensor self)", entropy, SPECIAL},
    {"logit(Tensor self, float? eps=none)", logit, REAL_MATH},
    {"logit_backward(Tensor grad_output, Tensor self, float? eps=none)", logit_backward,
     PLAIN | OP_FLOATS_ONLY},
    {"erfinv(Tensor self)", inverse_erf, REAL_MATH},
    {"special_erfcx(Tensor self)", erfcx, SPECIAL},
    {"special_ndtr(Tensor self)", normal_cdf, SPECIAL},
    {"special_log_ndtr(Tensor self)", log_normal_cdf, SPECIAL},
    {"special_ndtri(Tensor self)", normal_quantile, SPECIAL},
    {0},
};
