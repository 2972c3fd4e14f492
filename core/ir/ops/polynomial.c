/* polynomial.c: orthogonal polynomials, whose degrees are data. A negative degree gives 0. */
#include "ir/ops/special.h"

#include <math.h>

/* Eager casts the degree to an integer. Its recurrences have steps that are larger than the
 * result, and an overflow in one gives an infinity or NaN. */
static Value *of_degree(const Call *c, Value *n, Value *x, Value *polynomial) {
    Value *y = t_cast(polynomial, c->dtype);
    Value *is_safe = t_ltn(t_mul(t_abs(polynomial), t_muln(n, 2)), dtypes[c->dtype].largest);
    Value *overflows = t_not(t_or(is_safe, t_is_nan(x)));
    y = t_open_where(t_and(overflows, t_gtn(n, 1)), y);
    y = t_number_where(t_ltn(n, 0), 0, t_number_where(t_eqn(n, 0), 1, y));
    return t_open_where(t_not(t_ltn(t_abs(n), 0x1p63)), y);
}

static Value *degree(const Call *c) {
    refuse_halves(c);
    return t_unary(P_TRUNC, in_f64(c, 1));
}

/* At x = cos(t), each kind of Chebyshev polynomial is wave((n + offset) t) / wave(offset t). */
typedef struct Chebyshev {
    Prim wave;
    double offset;
    double slope, intercept; /* of the polynomial of degree 1 */
} Chebyshev;

enum { KIND_T, KIND_U, KIND_V, KIND_W, SHIFTED = 4 };

static const Chebyshev chebyshev_kinds[] = {
    [KIND_T] = {P_COS, 0, 1, 0},
    [KIND_U] = {P_SIN, 1, 2, 0},
    [KIND_V] = {P_COS, 0.5, 2, -1},
    [KIND_W] = {P_SIN, 0.5, 2, 1},
};

/* The hyperbolic form of the wave, less a factor exp(t) / 2 that could overflow. */
static Value *damped(Prim wave, Value *t) {
    Value *decay = t_unary(P_EXPM1, t_muln(t, -2));
    return wave == P_SIN ? t_neg(decay) : t_addn(decay, 2);
}

/* A recurrence errs as if x did, by a few ulps, and by more with each step. */
static Value *chebyshev_of_positive(const Chebyshev *kind, Value *x, Value *n) {
    Value *order = t_addn(n, kind->offset), *blurred = t_may_err(x, 2);
    Value *t = t_unary(P_ACOS, t_minn(blurred, 1)), *rate = t_unary(P_ACOSH, t_maxn(blurred, 1));
    Value *inside = t_unary(kind->wave, t_mul(order, t));
    inside = t_div(inside, t_unary(kind->wave, t_muln(t, kind->offset)));
    Value *outside = damped(kind->wave, t_mul(order, rate));
    outside = t_div(outside, damped(kind->wave, t_muln(rate, kind->offset)));
    outside = t_mul(outside, t_exp(t_mul(n, rate)));
    Value *at_one = kind->wave == P_SIN ? t_divn(order, kind->offset) : t_number(n, 1);
    return t_where(t_eqn(x, 1), at_one, t_where(t_ltn(x, 1), inside, outside));
}

/* Mirrored at 0, V and W change places, and an odd degree changes the sign. */
static Value *chebyshev(const Call *c) {
    int which = c->variant & ~SHIFTED;
    const Chebyshev *kind = &chebyshev_kinds[which];
    Value *x = in_f64(c, 0), *n = degree(c);
    if (c->variant & SHIFTED)
        x = t_subn(t_muln(x, 2), 1);
    Value *size = t_abs(x), *right = chebyshev_of_positive(kind, size, n), *mirrored = right;
    if (which >= KIND_V)
        mirrored = chebyshev_of_positive(&chebyshev_kinds[KIND_V + KIND_W - which], size, n);
    Value *curve = t_where(t_ltn(x, 0), t_negate_where(t_is_odd(n), mirrored), right);
    Value *line = t_any_zero(t_addn(t_muln(x, kind->slope), kind->intercept));
    return of_degree(c, n, x, t_where(t_eqn(n, 1), line, curve));
}

/* A primitive that runs a recurrence. Near a zero its error is in proportion to the polynomial of
 * the degree before, which has none there. `ratio` is how much smaller that one tends to be. */
static Value *by_recurrence(Prim prim, Value *x, Value *n, Value *ratio) {
    enum { MOST_STEPS = 65536 };
    Value *is_bounded = t_or(t_len(n, MOST_STEPS), t_not(t_ltn(n, 0x1p63)));
    Value *steps = t_check(n, is_bounded, "tgdb lacks polynomials of a degree above 65536");
    Value *y = t_binary(prim, x, steps), *before = t_binary(prim, x, t_subn(steps, 1));
    Value *envelope = t_add(t_abs(y), t_mul(t_abs(before), ratio));
    return t_may_err_by(y, t_mul(envelope, t_abs(n)), 2);
}

/* The variant is 1 for H, and 0 for He(x), which is H(x / sqrt(2)) / 2^(n/2). Eager gives NaN above
 * a degree at which most values overflow. */
static Value *hermite(const Call *c) {
    Value *x = in_f64(c, 0), *n = degree(c);
    int limit = c->dtype == F64 ? 512 : 128;
    Value *steps = t_minn(n, limit), *ratio = t_sqrt(t_abs(steps));
    Value *y = by_recurrence(P_HERMITE, c->variant ? x : t_muln(x, M_SQRT1_2), steps, ratio);
    if (!c->variant)
        y = t_mul(y, t_unary(P_EXP2, t_muln(steps, -0.5)));
    return of_degree(c, n, x, t_number_where(t_gtn(n, limit), NAN, t_any_zero(y)));
}

/* These two are flat at an end of their interval, where the errors add up with n squared. */
static Value *laguerre_or_legendre(const Call *c) {
    Value *x = in_f64(c, 0), *n = degree(c);
    Value *y = by_recurrence((Prim)c->variant, x, n, t_addn(t_abs(n), 1));
    return of_degree(c, n, x, t_any_zero(y));
}

#define POLYNOMIAL(name, definition, variant)                                                      \
    {                                                                                              \
        "special_" name ".default|x_scalar|n_scalar(Operand x, Operand n)", definition, SPECIAL,   \
            variant                                                                                \
    }

const OpRow polynomial_ops[] = {
    POLYNOMIAL("chebyshev_polynomial_t", chebyshev, KIND_T),
    POLYNOMIAL("chebyshev_polynomial_u", chebyshev, KIND_U),
    POLYNOMIAL("chebyshev_polynomial_v", chebyshev, KIND_V),
    POLYNOMIAL("chebyshev_polynomial_w", chebyshev, KIND_W),
    POLYNOMIAL("shifted_chebyshev_polynomial_t", chebyshev, SHIFTED | KIND_T),
    POLYNOMIAL("shifted_chebyshev_polynomial_u", chebyshev, SHIFTED | KIND_U),
    POLYNOMIAL("shifted_chebyshev_polynomial_v", chebyshev, SHIFTED | KIND_V),
    POLYNOMIAL("shifted_chebyshev_polynomial_w", chebyshev, SHIFTED | KIND_W),
    POLYNOMIAL("hermite_polynomial_h", hermite, 1),
    POLYNOMIAL("hermite_polynomial_he", hermite, 0),
    POLYNOMIAL("laguerre_polynomial_l", laguerre_or_legendre, P_LAGUERRE),
    POLYNOMIAL("legendre_polynomial_p", laguerre_or_legendre, P_LEGENDRE),
    {0},
};
