/* complex.c: complex arithmetic in terms of real arithmetic, so that it needs no semantics, error
 * bounds or generated text of its own. */
#include "ir/pointwise.h"

#include <math.h>

typedef struct Parts {
    Value *re, *im;
} Parts;

static Parts parts_of(Value *z) {
    Value *re = t_real(z);
    return (Parts){re, t_imag(z)};
}

static Value *times_i(Value *z, double sign) {
    Parts p = parts_of(z);
    return sign > 0 ? t_complex(t_neg(p.im), p.re) : t_complex(p.im, t_neg(p.re));
}

/* exp, sinh or cosh of x, times a sine or cosine. A large x is taken in two halves, since the
 * product may be in range where the first factor is not. */
static Value *grown(Prim growth, Value *x, Value *wave) {
    Value *half = t_muln(x, 0.5), *plain = t_mul(t_unary(growth, x), wave);
    Value *rest = growth == P_EXP ? t_exp(half) : t_muln(t_unary(P_COSH, half), 2);
    Value *halved = t_mul(t_mul(t_unary(growth, half), wave), rest);
    Value *zero = growth == P_SINH ? t_mul(t_copysign(t_number(x, 1), x), wave) : wave;
    return t_where(t_eqn(wave, 0), zero, t_where(t_gtn(t_abs(x), 80), halved, plain));
}

static Value *exponential(Parts z, Prim with_cosine, Prim with_sine) {
    Value *re = grown(with_cosine, z.re, t_unary(P_COS, z.im));
    return t_complex(re, grown(with_sine, z.re, t_unary(P_SIN, z.im)));
}

/* Takes the root of the larger part first, which avoids cancellation. */
static Value *complex_sqrt(Parts z) {
    Value *length = t_binary(P_HYPOT, z.re, z.im);
    Value *large = t_sqrt(t_add(t_muln(t_abs(z.re), 0.5), t_muln(length, 0.5)));
    Value *small = t_where(t_eqn(large, 0), large, t_div(t_abs(z.im), t_muln(large, 2)));
    small = t_number_where(t_is_inf(z.im), INFINITY, small);
    Value *is_left = t_ltn(z.re, 0), *re = t_where(is_left, small, large);
    return t_complex(re, t_binary(P_COPYSIGN, t_where(is_left, large, small), z.im));
}

static Value *complex_tanh(Parts z) {
    Value *real_tanh = t_tanh(z.re), *tangent = t_unary(P_TAN, z.im);
    Value *divisor = t_addn(t_square(t_mul(real_tanh, tangent)), 1);
    Value *re = t_div(t_mul(real_tanh, t_addn(t_square(tangent), 1)), divisor);
    Value *sech = t_reciprocal(t_unary(P_COSH, z.re));
    return t_complex(re, t_div(t_mul(t_mul(tangent, sech), sech), divisor));
}

static Value *scaled(Value *z, double factor) {
    Parts p = parts_of(z);
    Value *re = t_muln(p.re, factor);
    return t_complex(re, t_muln(p.im, factor));
}

static Value *complex_expm1(Parts z) {
    Value *half_sine = t_unary(P_SIN, t_muln(z.im, 0.5));
    Value *growth = t_mul(t_unary(P_EXPM1, z.re), t_unary(P_COS, z.im));
    Value *re = t_sub(growth, t_muln(t_square(half_sine), 2));
    return t_complex(re, t_mul(t_exp(z.re), t_unary(P_SIN, z.im)));
}

/* Near 0, the squared length of 1 + z is found without adding the 1. Eager's error is small
 * beside the whole result, and not beside each part. */
static Value *complex_log1p(Parts z) {
    Value *moved = t_addn(z.re, 1), *far = t_log(t_binary(P_HYPOT, moved, z.im));
    Value *excess = t_add(t_mul(z.re, t_addn(z.re, 2)), t_square(z.im));
    Value *is_near = t_ltn(t_binary(P_HYPOT, z.re, z.im), 0.5);
    Value *re = t_where(is_near, t_muln(t_log1p(excess), 0.5), far);
    Value *logarithm = t_complex(t_any_zero(re), t_binary(P_ATAN2, z.im, moved));
    return t_may_err_by(logarithm, t_abs(logarithm), 4);
}

/* An infinite number becomes a large one in the same direction. */
static Parts brought_in(Parts z, Value *is_infinite) {
    Value *parts[] = {z.re, z.im};
    for (int i = 0; i < 2; i++) {
        Value *share = t_where(t_is_inf(parts[i]), t_number(z.re, 0x1p100), t_muln(parts[i], 0));
        parts[i] = t_where(is_infinite, t_copysign(share, parts[i]), parts[i]);
    }
    return (Parts){parts[0], parts[1]};
}

/* Kahan's forms, in the roots of 1 - z and 1 + z, keep to the right side of each branch cut. Eager
 * may take acos as pi/2 - asin. */
static Value *inverse_sine(Prim prim, Value *x) {
    Value *is_infinite = t_is_inf(x);
    Parts z = brought_in(parts_of(x), is_infinite);
    Parts less = parts_of(complex_sqrt((Parts){t_one_minus(z.re), t_neg(z.im)}));
    Parts more = parts_of(complex_sqrt((Parts){t_addn(z.re, 1), z.im}));
    Value *cross = t_mul(less.re, more.im);
    Value *im = t_unary(P_ASINH, t_sub(cross, t_mul(less.im, more.re)));
    im = t_copysign(t_number_where(is_infinite, INFINITY, im), z.im);
    if (prim == P_ACOS) {
        Value *re = t_muln(t_binary(P_ATAN2, less.re, more.re), 2);
        return t_complex(t_may_err_by(re, t_number(re, M_PI_2), 2), t_neg(im));
    }
    Value *along = t_mul(less.re, more.re);
    return t_complex(t_binary(P_ATAN2, z.re, t_sub(along, t_mul(less.im, more.im))), im);
}

static Value *complex_acosh(Value *x) {
    Parts angle = parts_of(inverse_sine(P_ACOS, x));
    Value *re = t_abs(angle.im);
    return t_complex(re, t_copysign(angle.re, t_imag(x)));
}

/* Half the logarithm of (1 + z) / (1 - z), arranged so that no square overflows. */
static Value *complex_atanh(Value *operand) {
    Value *is_infinite = t_is_inf(operand);
    Parts z = brought_in(parts_of(operand), is_infinite);
    Value *x = t_abs(z.re), *less = t_one_minus(x), *more = t_addn(x, 1);
    Value *to_pole = t_binary(P_HYPOT, less, z.im), *to_other = t_binary(P_HYPOT, more, z.im);
    Value *far = t_muln(t_log1p(t_div(t_muln(t_div(x, to_pole), 4), to_pole)), 0.25);
    Value *near = t_muln(t_sub(t_log(to_other), t_log(to_pole)), 0.5);
    far = t_number_where(is_infinite, 0, far);
    Value *re = t_copysign(t_where(t_ltn(to_pole, 0.5), near, far), z.re);
    Value *y = t_div(z.im, to_other), *along = t_mul(less, t_div(more, to_other));
    Value *turn = t_binary(P_ATAN2, t_muln(y, 2), t_sub(along, t_mul(y, z.im)));
    return t_complex(re, t_muln(turn, 0.5));
}

static Value *elementary(Prim prim, Value *x) {
    Parts z = parts_of(x);
    switch (prim) {
    case P_SQRT:
        return complex_sqrt(z);
    case P_EXP:
        return exponential(z, P_EXP, P_EXP);
    case P_EXP2:
        return elementary(P_EXP, scaled(x, M_LN2));
    case P_EXPM1:
        return complex_expm1(z);
    case P_LOG:
        return t_complex(t_log(t_binary(P_HYPOT, z.re, z.im)), t_binary(P_ATAN2, z.im, z.re));
    case P_LOG2:
        return scaled(elementary(P_LOG, x), M_LOG2E);
    case P_LOG10:
        return scaled(elementary(P_LOG, x), M_LOG10E);
    case P_LOG1P:
        return complex_log1p(z);
    case P_SINH:
        return exponential(z, P_SINH, P_COSH);
    case P_COSH:
        return exponential(z, P_COSH, P_SINH);
    case P_TANH:
        return complex_tanh(z);
    case P_SIN:
        return times_i(elementary(P_SINH, times_i(x, 1)), -1);
    case P_COS:
        return elementary(P_COSH, times_i(x, 1));
    case P_TAN:
        return times_i(elementary(P_TANH, times_i(x, 1)), -1);
    case P_ASIN:
    case P_ACOS:
        return inverse_sine(prim, x);
    case P_ATAN:
        return times_i(complex_atanh(times_i(x, 1)), -1);
    case P_ASINH:
        return times_i(inverse_sine(P_ASIN, times_i(x, 1)), -1);
    case P_ACOSH:
        return complex_acosh(x);
    case P_ATANH:
        return complex_atanh(x);
    default:
        graph_fail(x->graph, "is not defined for %s", dtype_name(x->dtype));
    }
}

/* Where an infinity or a zero meets what has no limit, C rescues a part of the result from NaN.
 * PyTorch's kernels do so only if they call on its library. */
static Value *open_without_limit(Value *x, Value *result) {
    Parts z = parts_of(x);
    Value *is_on_axis = t_eqn(z.re, 0);
    is_on_axis = t_or(is_on_axis, t_eqn(z.im, 0));
    Value *is_special = t_or(is_on_axis, t_is_inf(x));
    return t_open_where(t_and(is_special, t_is_nan(result)), result);
}

Value *complex_unary(Prim prim, Value *x) {
    if (prim != P_NEG && prim != P_ABS)
        return open_without_limit(x, elementary(prim, x));
    Parts z = parts_of(x);
    return prim == P_ABS ? t_binary(P_HYPOT, z.re, z.im) : t_complex(t_neg(z.re), t_neg(z.im));
}

/* Smith's method, as in PyTorch: dividing through by the divisor's larger part avoids overflow. */
static Value *divided_by_wide(Parts a, Parts b) {
    Value *ratio = t_div(b.im, b.re), *scale = t_reciprocal(t_add(b.re, t_mul(b.im, ratio)));
    Value *re = t_mul(t_add(a.re, t_mul(a.im, ratio)), scale);
    return t_complex(re, t_mul(t_sub(a.im, t_mul(a.re, ratio)), scale));
}

/* The choice is between whole quotients, which agree where noise could tip it. */
static Value *complex_div(Parts a, Parts b) {
    Value *width = t_abs(b.re), *is_wide = t_ge(width, t_abs(b.im));
    Value *by_wide = divided_by_wide(a, b);
    Parts turned = {a.im, t_neg(a.re)};
    Value *by_tall = divided_by_wide(turned, (Parts){b.im, t_neg(b.re)});
    Value *re_over_zero = t_divn(a.re, 0), *by_zero = t_complex(re_over_zero, t_divn(a.im, 0));
    return t_where(is_wide, t_where(t_eqn(width, 0), by_zero, by_wide), by_tall);
}

/* Zero has no logarithm, so its powers are given apart. Libraries differ in the signs of zeros, and
 * in what they make of an infinite step. */
static Value *complex_pow(Value *x, Value *y) {
    Value *exponent = t_mul(y, t_log(x)), *general = t_exp(exponent), *is_zero = t_eqn(x, 0);
    general = t_open_where(t_not(t_and(t_is_finite(exponent), t_is_finite(general))), general);
    Value *vanishes = t_and(is_zero, t_gtn(t_real(y), 0));
    return t_any_zero(t_number_where(t_eqn(y, 0), 1, t_number_where(vanishes, 0, general)));
}

Value *complex_binary(Prim prim, Value *x, Value *y) {
    if (prim == P_POW)
        return complex_pow(x, y);
    Parts a = parts_of(x), b = parts_of(y);
    Value *first;
    switch (prim) {
    case P_ADD:
    case P_SUB:
        first = t_binary(prim, a.re, b.re);
        return t_complex(first, t_binary(prim, a.im, b.im));
    case P_MUL:
        first = t_sub(t_mul(a.re, b.re), t_mul(a.im, b.im));
        return t_complex(first, t_add(t_mul(a.re, b.im), t_mul(a.im, b.re)));
    case P_DIV:
        return t_any_zero(complex_div(a, b));
    case P_EQ:
        first = t_eq(a.re, b.re);
        return t_and(first, t_eq(a.im, b.im));
    default:
        graph_fail(x->graph, "is not defined for %s", dtype_name(x->dtype));
    }
}
