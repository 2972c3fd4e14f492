/* gamma.c: the relatives of the gamma function. Their series are summed in f64. */
#include "ir/ops/special.h"

#include <inttypes.h>
#include <math.h>

/* An asymptotic series gets its argument raised by SHIFT, and has TERMS terms. */
enum { SHIFT = 10, TERMS = 10 };

/* The Bernoulli number B(2k) over (2k)!, for k from 0 to TERMS. These are the Taylor coefficients
 * of (t/2) coth(t/2), so they come from dividing the series of cosh by that of sinh. */
static void bernoulli_ratios(double ratios[TERMS + 1]) {
    for (int k = 0; k <= TERMS; k++) {
        ratios[k] = ldexp(1 / tgamma(2 * k + 1), -2 * k);
        for (int j = 1; j <= k; j++)
            ratios[k] -= ratios[k - j] * ldexp(1 / tgamma(2 * j + 2), -2 * j);
    }
}

/* Even an exact product has the error of a pi that was rounded to f32. */
static Value *times_pi(Value *x) {
    return t_may_err(t_muln(x, M_PI), 0.5);
}

static Value *digamma_of_positive(Value *x) {
    double coefficients[TERMS + 1];
    bernoulli_ratios(coefficients);
    for (int k = 0; k <= TERMS; k++)
        coefficients[k] *= k ? tgamma(2 * k) : 0;
    Value *raised = t_addn(x, SHIFT), *inverse = t_reciprocal(raised);
    Value *below_log = t_polynomial(t_square(inverse), coefficients, TERMS + 1);
    below_log = t_add(below_log, t_muln(inverse, 0.5));
    for (int k = SHIFT - 1; k >= 0; k--)
        below_log = t_add(below_log, t_reciprocal(t_addn(x, k)));
    return t_sub(t_log(raised), below_log);
}

static Value *digamma(Value *x) {
    Value *is_negative = t_ltn(x, 0), *fraction = t_sub(x, t_unary(P_TRUNC, x));
    Value *right = digamma_of_positive(t_where(is_negative, t_one_minus(x), x));
    Value *poles = t_div(t_number(x, M_PI), t_unary(P_TAN, times_pi(fraction)));
    Value *left = t_number_where(t_is_whole(x), NAN, t_sub(right, poles));
    return t_where(t_eqn(x, 0), t_neg(t_reciprocal(x)), t_where(is_negative, left, right));
}

/* The sum of (q + k)^-s over k >= 0, by the formula of Euler and Maclaurin. Where s is too large
 * for its corrections to converge, they are negligible beside the first terms. */
static Value *zeta_of_positive(Value *s, Value *q) {
    double ratios[TERMS + 1];
    bernoulli_ratios(ratios);
    Value *minus_s = t_neg(s), *raised = t_addn(q, SHIFT), *less = t_subn(s, 1);
    Value *last = t_binary(P_POW, raised, minus_s), *derivative = t_mul(t_div(last, raised), s);
    Value *sum = t_muln(last, 0.5);
    for (int k = 1; k <= TERMS; k++) {
        sum = t_add(sum, t_muln(derivative, ratios[k]));
        for (int order = 2 * k - 1; order <= 2 * k && k < TERMS; order++)
            derivative = t_mul(t_div(derivative, raised), t_addn(s, order));
    }
    sum = t_number_where(t_eqn(last, 0), 0, sum);
    sum = t_add(sum, t_div(t_binary(P_POW, raised, t_neg(less)), less));
    for (int k = SHIFT - 1; k >= 0; k--)
        sum = t_add(sum, t_binary(P_POW, t_addn(q, k), minus_s));
    return sum;
}

/* For a negative q and a whole s, the terms with a negative base are a difference of two sums. */
static Value *zeta(Value *s, Value *q) {
    Value *is_negative = t_ltn(q, 0), *fraction = t_sub(q, t_floor(q));
    Value *right = zeta_of_positive(s, t_where(is_negative, fraction, q));
    Value *mirrored = zeta_of_positive(s, t_sub(t_unary(P_CEIL, q), q));
    mirrored = t_sub(mirrored, zeta_of_positive(s, t_one_minus(q)));
    Value *left = t_add(right, t_negate_where(t_is_odd(s), mirrored));
    Value *sum = t_where(is_negative, t_number_where(t_not(t_is_whole(s)), NAN, left), right);
    /* The limit is 0, and eager gives NaN as it does when every term underflows. */
    sum = t_open_where(t_or(t_is_inf(s), t_eqn(sum, 0)), sum);
    sum = t_number_where(t_and(t_len(q, 0), t_is_whole(q)), INFINITY, sum);
    return t_number_where(t_eqn(s, 1), INFINITY, t_number_where(t_ltn(s, 1), NAN, sum));
}

static Value *trigamma(Value *x, DType dtype) {
    Value *is_left = t_ltn(x, 0.5);
    Value *right = zeta_of_positive(t_number(x, 2), t_where(is_left, t_one_minus(x), x));
    if (dtype == F64)
        right = t_may_err(right, 4e6); /* eager's series ends at a relative error near 1e-9 */
    Value *poles = t_div(t_number(x, M_PI * M_PI), t_square(t_unary(P_SIN, times_pi(x))));
    return t_where(is_left, t_sub(poles, right), right);
}

static Value *digamma_op(const Call *c) {
    return t_cast(digamma(in_f64(c, 0)), c->dtype);
}

static Value *zeta_op(const Call *c) {
    refuse_halves(c);
    Value *s = in_f64(c, 0);
    return t_cast(zeta(s, in_f64(c, 1)), c->dtype);
}

/* The variant is the place of the tensor. Eager has the factorial as exp(lgamma(n + 1)). */
static Value *polygamma(const Call *c) {
    int64_t n = int_arg(c, !c->variant);
    require(c, n >= 0, "n cannot be negative, but is %" PRId64, n);
    Value *x = in_f64(c, c->variant);
    if (n <= 1)
        return t_cast(n == 0 ? digamma(x) : trigamma(x, c->dtype), c->dtype);
    Value *s = t_number(x, (double)n + 1);
    Value *factorial = t_exp(t_may_round(t_unary(P_LGAMMA, s), c->dtype));
    Value *size = t_mul(t_may_round(factorial, c->dtype), t_may_round(zeta(s, x), c->dtype));
    return t_cast(n % 2 ? size : t_neg(size), c->dtype);
}

static Value *multivariate_lgamma(const Call *c) {
    int64_t p = int_arg(c, 1);
    require(c, p >= 1, "p must be at least 1, but is %" PRId64, p);
    require(c, c->arg[0].value->dtype != BOOL, "is not defined for bool");
    Value *x = c->x[0];
    Shape shape = value_shape(x);
    Value *steps = t_muln(t_cast(t_iota(c->graph, size_of(p)), x->dtype), 0.5);
    Value *lowered = t_may_round(t_sub(t_as_column(x, &shape), steps), c->dtype);
    Value *terms = t_may_round(t_unary(P_LGAMMA, lowered), c->dtype);
    Value *constant = t_number(x, (double)p * (double)(p - 1) * log(M_PI) / 4);
    Value *sum = t_may_round(t_sum_of_rows(terms, &shape), c->dtype);
    return t_add(sum, t_may_round(constant, c->dtype));
}

/* x^a exp(-x) / gamma(a). For a large a, Stirling's formula takes out what would cancel. */
static Value *gamma_density(Value *a, Value *x) {
    Value *plain = t_sub(t_sub(t_mul(a, t_log(x)), x), t_unary(P_LGAMMA, a));
    Value *excess = t_div(t_sub(x, a), a), *falloff = t_mul(a, t_sub(t_log1p(excess), excess));
    Value *peak = t_sub(t_muln(t_log(t_divn(a, 2 * M_PI)), 0.5), t_reciprocal(t_muln(a, 12)));
    return t_exp(t_where(t_gtn(a, 2e4), t_add(peak, falloff), plain));
}

/* The lower integral for x < 1: x^a exp(-x) times the sum of x^k / gamma(a + 1 + k). */
static Value *lower_gamma_by_series(Value *a, Value *x) {
    Value *sum = t_number(x, 1);
    for (int k = 18; k > 0; k--)
        sum = t_addn(t_div(t_mul(sum, x), t_addn(a, k)), 1);
    Value *log_first = t_sub(t_sub(t_mul(a, t_log(x)), x), t_unary(P_LGAMMA, t_addn(a, 1)));
    return t_mul(t_exp(log_first), sum);
}

/* The integral from x away from the peak at a, for x >= 1. With the variable x exp(t), it is the
 * density times the integral of exp(a t - x expm1(t)) over one sign of t. The trapezoid rule is
 * exact to f64 for that, once t is width * exp(u - exp(-u)). */
static Value *gamma_tail(Value *a, Value *x) {
    enum { NODES = 96, NODES_PER_UNIT = 12 };
    Value *width = t_reciprocal(t_add(t_abs(t_sub(a, x)), t_sqrt(x)));
    Shape shape = value_shape(width);
    Value *places = t_cast(t_iota(a->graph, size_of(NODES)), F64);
    Value *u = t_subn(t_divn(places, NODES_PER_UNIT), 3.75), *decay = t_exp(t_neg(u));
    Value *nodes = t_exp(t_sub(u, decay)), *weights = t_mul(nodes, t_addn(decay, 1));
    Value *t = t_mul(t_as_column(t_negate_where(t_lt(x, a), width), &shape), nodes);
    Value *linear = t_mul(t_as_column(t_sub(a, x), &shape), t);
    Value *curved = t_mul(t_as_column(x, &shape), t_sub(t_unary(P_EXPM1, t), t));
    Value *sum = t_sum_of_rows(t_mul(t_exp(t_sub(linear, curved)), weights), &shape);
    return t_mul(gamma_density(a, x), t_mul(sum, t_divn(width, NODES_PER_UNIT)));
}

/* The share of the integral below x, or above it. The errors are those measured in eager, whose
 * approximation for a > 20 ends near 2e-9, and whose upper share for a small x may be 1 - lower. */
static Value *share_of_gamma(Value *a, Value *x, bool wants_upper, DType dtype) {
    Value *is_small = t_ltn(x, 1), *is_lower = t_or(is_small, t_lt(x, a));
    Value *part = t_where(is_small, lower_gamma_by_series(a, x), gamma_tail(a, x));
    if (dtype == F64)
        part = t_where(t_gtn(a, 20), t_may_err(part, 1e7), t_may_err(part, 1e4));
    Value *rest = t_one_minus(part), *lower = t_where(is_lower, part, rest);
    Value *share = wants_upper ? t_where(is_lower, rest, part) : lower;
    Value *noise = t_mul(lower, t_addn(t_abs(t_log(a)), 2));
    return t_may_err_by(share, t_number_where(t_gtn(x, 1.125), 0, noise), 2);
}

/* The variant is 1 for the upper integral. At the edges, a 0 or an infinity outweighs a NaN. */
static Value *incomplete_gamma(const Call *c) {
    Value *a = in_f64(c, 0), *x = in_f64(c, 1), *share = share_of_gamma(a, x, c->variant, c->dtype);
    double at_start = c->variant, at_end = !c->variant;
    share = t_number_where(t_is_inf(x), at_end, share);
    share = t_where(t_is_inf(a), t_number_where(t_is_inf(x), NAN, t_number(x, at_start)), share);
    share = t_number_where(t_eqn(x, 0), at_start, share);
    share = t_where(t_eqn(a, 0), t_number_where(t_gtn(x, 0), at_end, t_number(x, NAN)), share);
    return t_cast(t_number_where(t_or(t_ltn(a, 0), t_ltn(x, 0)), NAN, share), c->dtype);
}

const OpRow gamma_ops[] = {
    {"digamma(Tensor self)", digamma_op, REAL_MATH},
    {"polygamma(int n, Tensor self)", polygamma, SPECIAL, 1},
    {"tg.polygamma(Tensor self, int n)", polygamma, SPECIAL}, /* what polygamma_ writes */
    {"polygamma_(Tensor self, int n)", polygamma, SPECIAL},
    {"mvlgamma(Tensor self, int p)", multivariate_lgamma, REAL_MATH & ~OP_ELEMENTWISE},
    {"special_zeta.default|self_scalar|other_scalar(Operand self, Operand other)", zeta_op,
     SPECIAL},
    {"igamma(Tensor self, Tensor other)", incomplete_gamma, OP_ARITHMETIC | OP_FLOATS_ONLY, 0},
    {"igammac(Tensor self, Tensor other)", incomplete_gamma, OP_ARITHMETIC | OP_FLOATS_ONLY, 1},
    {0},
};
