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

static Value *from_polar(Value *length, Value *angle) {
    Value *re = t_mul(length, t_unary(P_COS, angle));
    Value *im = t_mul(length, t_unary(P_SIN, angle));
    return t_complex(re, t_where(t_eqn(angle, 0), angle, im));
}

/* Takes the root of the larger part first, which avoids cancellation. */
static Value *complex_sqrt(Parts z) {
    Value *length = t_binary(P_HYPOT, z.re, z.im);
    Value *large = t_sqrt(t_add(t_muln(t_abs(z.re), 0.5), t_muln(length, 0.5)));
    Value *small = t_where(t_eqn(large, 0), large, t_div(t_abs(z.im), t_muln(large, 2)));
    Value *is_left = t_ltn(z.re, 0), *re = t_where(is_left, small, large);
    return t_complex(re, t_binary(P_COPYSIGN, t_where(is_left, large, small), z.im));
}

static Value *hyperbolic(Parts z, Prim even_part, Prim odd_part) {
    Value *re = t_mul(t_unary(even_part, z.re), t_unary(P_COS, z.im));
    return t_complex(re, t_mul(t_unary(odd_part, z.re), t_unary(P_SIN, z.im)));
}

static Value *complex_tanh(Parts z) {
    Value *real_tanh = t_tanh(z.re), *tangent = t_unary(P_TAN, z.im);
    Value *numerator = t_complex(real_tanh, tangent);
    return t_div(numerator, t_complex(t_number(tangent, 1), t_mul(real_tanh, tangent)));
}

static Value *scaled(Value *z, double factor) {
    Parts p = parts_of(z);
    Value *re = t_muln(p.re, factor);
    return t_complex(re, t_muln(p.im, factor));
}

/* Libraries keep the error small beside the whole number, and not beside each part. */
static Value *accurate_as_a_whole(Value *re, Value *im) {
    Value *length = t_binary(P_HYPOT, re, im);
    re = t_may_err_by(re, length, 4);
    return t_complex(re, t_may_err_by(im, length, 4));
}

static Value *complex_expm1(Parts z) {
    Value *half_sine = t_unary(P_SIN, t_muln(z.im, 0.5));
    Value *grown = t_mul(t_unary(P_EXPM1, z.re), t_unary(P_COS, z.im));
    Value *re = t_sub(grown, t_muln(t_square(half_sine), 2));
    return t_complex(re, t_mul(t_exp(z.re), t_unary(P_SIN, z.im)));
}

/* Near 0, the squared length of 1 + z is found without adding the 1. */
static Value *complex_log1p(Parts z) {
    Value *moved = t_addn(z.re, 1), *far = t_log(t_binary(P_HYPOT, moved, z.im));
    Value *excess = t_add(t_mul(z.re, t_addn(z.re, 2)), t_square(z.im));
    Value *is_near = t_ltn(t_binary(P_HYPOT, z.re, z.im), 0.5);
    Value *re = t_where(is_near, t_muln(t_log1p(excess), 0.5), far);
    return accurate_as_a_whole(re, t_binary(P_ATAN2, z.im, moved));
}

/* Kahan's forms, in the roots of 1 - z and 1 + z, keep to the right side of each branch cut. */
static Value *inverse_sine(Prim prim, Parts z) {
    Parts less = parts_of(complex_sqrt((Parts){t_one_minus(z.re), t_neg(z.im)}));
    Parts more = parts_of(complex_sqrt((Parts){t_addn(z.re, 1), z.im}));
    Value *cross = t_mul(less.re, more.im);
    Value *im = t_unary(P_ASINH, t_sub(cross, t_mul(less.im, more.re)));
    im = t_copysign(im, z.im);
    if (prim == P_ACOS)
        return t_complex(t_muln(t_binary(P_ATAN2, less.re, more.re), 2), t_neg(im));
    Value *along = t_mul(less.re, more.re);
    return t_complex(t_binary(P_ATAN2, z.re, t_sub(along, t_mul(less.im, more.im))), im);
}

static Value *complex_acosh(Parts z) {
    Parts angle = parts_of(inverse_sine(P_ACOS, z));
    Value *re = t_abs(angle.im);
    return t_complex(re, t_copysign(angle.re, z.im));
}

/* Half the logarithm of (1 + z) / (1 - z), arranged so that no square overflows. */
static Value *complex_atanh(Parts z) {
    Value *x = t_abs(z.re), *less = t_one_minus(x), *more = t_addn(x, 1);
    Value *to_pole = t_binary(P_HYPOT, less, z.im), *to_other = t_binary(P_HYPOT, more, z.im);
    Value *far = t_muln(t_log1p(t_div(t_muln(t_div(x, to_pole), 4), to_pole)), 0.25);
    Value *near = t_muln(t_sub(t_log(to_other), t_log(to_pole)), 0.5);
    Value *re = t_copysign(t_where(t_ltn(to_pole, 0.5), near, far), z.re);
    Value *y = t_div(z.im, to_other), *along = t_mul(less, t_div(more, to_other));
    Value *turn = t_binary(P_ATAN2, t_muln(y, 2), t_sub(along, t_mul(y, z.im)));
    return t_complex(re, t_muln(turn, 0.5));
}

Value *complex_unary(Prim prim, Value *x) {
    switch (prim) {
    case P_SIN:
        return times_i(t_unary(P_SINH, times_i(x, 1)), -1);
    case P_COS:
        return t_unary(P_COSH, times_i(x, 1));
    case P_TAN:
        return times_i(t_tanh(times_i(x, 1)), -1);
    case P_ASINH:
        return times_i(t_unary(P_ASIN, times_i(x, 1)), -1);
    case P_ATAN:
        return times_i(t_unary(P_ATANH, times_i(x, 1)), -1);
    case P_LOG2:
        return scaled(t_log(x), M_LOG2E);
    case P_LOG10:
        return scaled(t_log(x), M_LOG10E);
    case P_EXP2:
        return t_exp(scaled(x, M_LN2));
    default:
        break;
    }
    Parts z = parts_of(x);
    switch (prim) {
    case P_NEG:
        return t_complex(t_neg(z.re), t_neg(z.im));
    case P_ABS:
        return t_binary(P_HYPOT, z.re, z.im);
    case P_SQRT:
        return complex_sqrt(z);
    case P_EXP:
        return from_polar(t_exp(z.re), z.im);
    case P_LOG:
        return t_complex(t_log(t_binary(P_HYPOT, z.re, z.im)), t_binary(P_ATAN2, z.im, z.re));
    case P_SINH:
        return hyperbolic(z, P_SINH, P_COSH);
    case P_COSH:
        return hyperbolic(z, P_COSH, P_SINH);
    case P_TANH:
        return complex_tanh(z);
    case P_EXPM1:
        return complex_expm1(z);
    case P_LOG1P:
        return complex_log1p(z);
    case P_ASIN:
    case P_ACOS:
        return inverse_sine(prim, z);
    case P_ACOSH:
        return complex_acosh(z);
    case P_ATANH:
        return complex_atanh(z);
    default:
        graph_fail(x->graph, "is not defined for %s", dtype_name(x->dtype));
    }
}

/* Smith's method, as in PyTorch: dividing through by the divisor's larger part avoids overflow. */
static Value *complex_div(Parts a, Parts b) {
    Value *is_wide = t_ge(t_abs(b.re), t_abs(b.im));
    Value *large = t_where(is_wide, b.re, b.im), *small = t_where(is_wide, b.im, b.re);
    Value *ratio = t_div(small, large);
    Value *scale = t_reciprocal(t_add(large, t_mul(small, ratio)));
    Value *re_scaled = t_mul(a.re, ratio), *im_scaled = t_mul(a.im, ratio);
    Value *re = t_mul(t_where(is_wide, t_add(a.re, im_scaled), t_add(re_scaled, a.im)), scale);
    Value *im = t_mul(t_where(is_wide, t_sub(a.im, re_scaled), t_sub(im_scaled, a.re)), scale);
    Value *is_zero = t_and(t_eqn(large, 0), t_eqn(small, 0));
    re = t_where(is_zero, t_divn(a.re, 0), re);
    return t_complex(re, t_where(is_zero, t_divn(a.im, 0), im));
}

/* Zero has no logarithm, so its powers are given apart. */
static Value *complex_pow(Value *x, Value *y) {
    Value *general = t_exp(t_mul(y, t_log(x))), *is_zero = t_eqn(x, 0);
    Value *vanishes = t_and(is_zero, t_gtn(t_real(y), 0));
    Value *power = t_where(vanishes, t_number(x, 0), general);
    return t_where(t_eqn(y, 0), t_number(x, 1), power);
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
        return complex_div(a, b);
    case P_EQ:
        first = t_eq(a.re, b.re);
        return t_and(first, t_eq(a.im, b.im));
    default:
        graph_fail(x->graph, "is not defined for %s", dtype_name(x->dtype));
    }
}
