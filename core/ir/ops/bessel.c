/* bessel.c: the Bessel functions of orders 0 and 1, and Airy's function, computed in f64.
 * Near zero each is a power series. Further out, all but I follow from one integral for K. */
#include "ir/ops/special.h"

#include <math.h>

enum { MOST_TERMS = 40 };

static const double euler_gamma = 0.57721566490153286;

static double harmonic_number(int n) {
    return n == 0 ? 0 : harmonic_number(n - 1) + 1.0 / n;
}

/* J has the sign -1, and I has 1. */
typedef struct Series {
    int order, sign, terms;
} Series;

/* The sum of sign^k (x/2)^(2k + order) / (k! (k + order)!). Weighted, each term is multiplied by
 * the mean of the harmonic numbers of k and k + order. */
static Value *power_series(Series series, Value *x, bool is_weighted) {
    double coefficients[MOST_TERMS], term = 1;
    for (int k = 0; k < series.terms; k++) {
        double weight = (harmonic_number(k) + harmonic_number(k + series.order)) / 2;
        coefficients[k] = is_weighted ? term * weight : term;
        term *= series.sign / ((k + 1.0) * (k + 1 + series.order));
    }
    Value *half = t_muln(x, 0.5), *sum = t_polynomial(t_square(half), coefficients, series.terms);
    return series.order ? t_mul(half, sum) : sum;
}

/* The solution that is singular at 0: pi/2 Y, or else -K0 and K1. */
static Value *singular_series(Series series, Value *x) {
    Value *logarithm = t_addn(t_log(x), euler_gamma - M_LN2);
    Value *regular = t_mul(logarithm, power_series(series, x, false));
    Value *sum = t_sub(regular, power_series(series, x, true));
    return series.order ? t_add(sum, t_div(t_number(x, series.sign), x)) : sum;
}

/* exp(z) K(z) is the integral of exp(z - z cosh t) cosh(order t) over t > 0. With the variable
 * s = sqrt(2z) sinh(t/2) the integrand is a smooth Gaussian, for which the trapezoid rule is exact
 * to f64 if z is at least 2, or imaginary and at least 4 in size. */
static Value *scaled_k_by_integral(double order, Value *z) {
    enum { NODES = 22 };
    const double spacing = 0.28;
    Shape shape = value_shape(z);
    Value *s = t_muln(t_cast(t_iota(z->graph, size_of(NODES)), F64), spacing);
    Value *weights = t_number_where(t_eqn(s, 0), 1, t_muln(t_exp(t_neg(t_square(s))), 2));
    Value *unit = t_div(t_number(z, M_SQRT1_2), t_sqrt(z));
    Value *sinh_of_half = t_mul(t_as_column(unit, &shape), t_cast(s, z->dtype));
    Value *cosh_of_half = t_sqrt(t_addn(t_square(sinh_of_half), 1));
    Value *terms = t_div(t_cast(weights, z->dtype), cosh_of_half);
    if (order != 0) {
        Value *half_t = t_log(t_add(sinh_of_half, cosh_of_half));
        terms = t_mul(terms, t_unary(P_COSH, t_muln(half_t, 2 * order)));
    }
    return t_mul(t_sum_of_rows(terms, &shape), t_muln(unit, spacing));
}

/* K(-ix) for x >= 4, which is a wave. Eager rounds its phase, which costs an ulp of x. */
static Value *k_of_imaginary(double order, Value *x) {
    Value *zero = t_number(x, 0),
          *envelope = scaled_k_by_integral(order, t_complex(zero, t_neg(x)));
    return t_mul(envelope, t_exp(t_complex(zero, t_may_err(x, 1))));
}

/* J + iY, for x >= 4. */
static Value *hankel(int order, Value *x) {
    Value *wave = t_muln(k_of_imaginary(order, x), -M_2_PI);
    return order ? wave : t_complex(t_neg(t_imag(wave)), t_real(wave));
}

/* The variants of the ops. */
enum { ORDER_1 = 1, SCALED = 2 };

static Value *with_parity(const Call *c, Value *of_magnitude, Value *x) {
    return c->variant & ORDER_1 ? t_any_zero(t_negate_where(t_ltn(x, 0), of_magnitude))
                                : of_magnitude;
}

/* Eager approximates in pieces that are poor beside the seam where they meet, in f64 too. The error
 * was measured: it is at most `worst`, and falls with the 11th power of the distance as a ratio. */
static Value *poor_at_seam(const Call *c, Value *y, Value *x, double seam, double worst) {
    Value *ratio = t_abs(t_divn(x, seam)), *nearness = t_min(ratio, t_reciprocal(ratio));
    double ulp = c->dtype == F64 ? 0x1p-51 : 0x1p-23;
    return t_may_err_by(t_may_err(y, 2), t_binary(P_POW, nearness, t_number(x, 11)), worst / ulp);
}

static Value *bessel_j(const Call *c) {
    refuse_halves(c);
    Value *x = in_f64(c, 0), *size = t_abs(x);
    Value *near = power_series((Series){c->variant, -1, 18}, size, false);
    Value *j = t_where(t_ltn(size, 4), near, t_real(hankel(c->variant, size)));
    return t_cast(with_parity(c, poor_at_seam(c, j, x, 5, 2e-6), x), c->dtype);
}

static Value *bessel_y(const Call *c) {
    refuse_halves(c);
    Value *x = in_f64(c, 0);
    Value *near = t_muln(singular_series((Series){c->variant, -1, 18}, x), M_2_PI);
    Value *y = t_where(t_ltn(x, 4), near, t_imag(hankel(c->variant, x)));
    return t_cast(t_number_where(t_eqn(x, 0), -INFINITY, poor_at_seam(c, y, x, 5, 2e-6)), c->dtype);
}

/* exp(-x) I(x) for x >= 20, by its asymptotic series. */
static Value *scaled_i_far_out(int order, Value *x) {
    enum { TERMS = 24 };
    double coefficients[TERMS] = {1 / sqrt(2 * M_PI)};
    for (int k = 1; k < TERMS; k++)
        coefficients[k] = coefficients[k - 1] * ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k);
    Value *sum = t_polynomial(t_reciprocal(x), coefficients, TERMS);
    return t_div(sum, t_sqrt(x));
}

/* As in eager, I overflows when exp does, and is NaN at infinity. */
static Value *bessel_i(const Call *c) {
    int order = c->variant & ORDER_1;
    Value *x = in_f64(c, 0), *size = t_abs(x);
    Value *near = power_series((Series){order, 1, 36}, size, false);
    Value *far = scaled_i_far_out(order, size);
    if (c->variant & SCALED)
        near = t_mul(near, t_exp(t_neg(size)));
    else
        far = t_mul(far, t_cast(t_exp(t_abs(c->x[0])), F64));
    /* On a CPU, i0e rounds some of its steps to f16 or bf16. */
    bool is_narrow = c->variant == SCALED && dtype_is_half(c->dtype);
    double ulps = is_narrow ? ldexp(1, 25 - dtypes[c->dtype].precision) : 8;
    Value *i = t_may_err(t_where(t_ltn(size, 20), near, far), ulps);
    if (!(c->variant & SCALED)) /* eager gives NaN, and CUDA's library the limit */
        i = t_open_where(t_is_inf(x), i);
    return t_cast(with_parity(c, i, x), c->dtype);
}

static Value *modified_bessel_i(const Call *c) {
    refuse_halves(c);
    return bessel_i(c);
}

static Value *bessel_k(const Call *c) {
    refuse_halves(c);
    int order = c->variant & ORDER_1;
    Value *x = in_f64(c, 0), *near = singular_series((Series){order, 1, 14}, x);
    Value *far = scaled_k_by_integral(order, x);
    near = order ? near : t_neg(near);
    if (c->variant & SCALED)
        near = t_mul(near, t_exp(x));
    else
        far = t_mul(far, t_exp(t_neg(x)));
    Value *k = t_where(t_ltn(x, 2), near, far);
    return t_cast(t_number_where(t_eqn(x, 0), INFINITY, k), c->dtype);
}

static Value *spherical_j0(const Call *c) {
    refuse_halves(c);
    Value *x = c->x[0], *ratio = t_div(t_unary(P_SIN, x), x);
    return t_number_where(t_is_inf(x), 0, t_number_where(t_eqn(x, 0), 1, ratio));
}

/* The Taylor series of the solution of y'' = x y that starts as x^first. */
static Value *airy_series(Value *x, int first) {
    enum { TERMS = 16 };
    double coefficients[TERMS] = {1};
    for (int k = 1; k < TERMS; k++)
        coefficients[k] = coefficients[k - 1] / ((3 * k + first) * (3 * k + first - 1));
    Value *sum = t_polynomial(t_mul(t_square(x), x), coefficients, TERMS);
    return first ? t_mul(sum, x) : sum;
}

/* Ai(x) is sqrt(x/3) / pi times K of order 1/3 at 2/3 x^1.5, and to the left a wave of that K. */
static Value *airy_ai(const Call *c) {
    refuse_halves(c);
    Value *x = in_f64(c, 0), *root = t_sqrt(t_abs(x));
    Value *even = t_divn(airy_series(x, 0), cbrt(9) * tgamma(2.0 / 3));
    Value *near = t_sub(even, t_divn(airy_series(x, 1), cbrt(3) * tgamma(1.0 / 3)));
    Value *phase = t_mul(t_muln(t_abs(x), 2.0 / 3), root);
    Value *decay = t_mul(scaled_k_by_integral(1.0 / 3, phase), t_exp(t_neg(phase)));
    Value *wave = t_muln(t_imag(k_of_imaginary(1.0 / 3, phase)), 2);
    Value *far = t_mul(t_where(t_gtn(x, 0), decay, wave), t_divn(root, M_PI * sqrt(3)));
    Value *ai = t_where(t_and(t_gtn(x, -3.4), t_ltn(x, 2.1)), near, far);
    return t_cast(t_where(t_ltn(x, -2), poor_at_seam(c, ai, x, 2.09, 2e-5), ai), c->dtype);
}

const OpRow bessel_ops[] = {
    {"special_bessel_j0(Tensor self)", bessel_j, SPECIAL},
    {"special_bessel_j1(Tensor self)", bessel_j, SPECIAL, ORDER_1},
    {"special_bessel_y0(Tensor self)", bessel_y, SPECIAL},
    {"special_bessel_y1(Tensor self)", bessel_y, SPECIAL, ORDER_1},
    {"i0(Tensor self)", bessel_i, REAL_MATH},
    {"special_i1(Tensor self)", bessel_i, SPECIAL, ORDER_1},
    {"special_i0e(Tensor self)", bessel_i, SPECIAL, SCALED},
    {"special_i1e(Tensor self)", bessel_i, SPECIAL, SCALED | ORDER_1},
    {"special_modified_bessel_i0(Tensor self)", modified_bessel_i, SPECIAL},
    {"special_modified_bessel_i1(Tensor self)", modified_bessel_i, SPECIAL, ORDER_1},
    {"special_modified_bessel_k0(Tensor self)", bessel_k, SPECIAL},
    {"special_modified_bessel_k1(Tensor self)", bessel_k, SPECIAL, ORDER_1},
    {"special_scaled_modified_bessel_k0(Tensor x)", bessel_k, SPECIAL, SCALED},
    {"special_scaled_modified_bessel_k1(Tensor x)", bessel_k, SPECIAL, SCALED | ORDER_1},
    {"special_spherical_bessel_j0(Tensor x)", spherical_j0, SPECIAL},
    {"special_airy_ai(Tensor x)", airy_ai, SPECIAL},
    {0},
};
