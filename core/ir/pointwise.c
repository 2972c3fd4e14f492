#include "ir/pointwise.h"

#include <math.h>

Value *t_sign_bit(Value *x) {
    return t_ltn(dtype_is_float(x->dtype) ? t_binary(P_COPYSIGN, t_number(x, 1), x) : x, 0);
}

Value *t_is_inf(Value *x) {
    if (!dtype_is_complex(x->dtype))
        return dtype_is_float(x->dtype) ? t_eqn(t_abs(t_widen(x)), INFINITY) : t_lt(x, x);
    Value *in_real_part = t_is_inf(t_real(x));
    return t_or(in_real_part, t_is_inf(t_imag(x)));
}

Value *t_is_finite(Value *x) {
    Value *is_nan = t_is_nan(x);
    return t_not(t_or(is_nan, t_is_inf(x)));
}

Value *t_is_whole(Value *x) {
    return t_eq(x, t_floor(x));
}

Value *t_is_odd(Value *whole) {
    return t_eqn(t_abs(t_binary(P_FMOD, whole, t_number(whole, 2))), 1);
}

Value *t_copysign(Value *magnitude, Value *sign) {
    return t_binary(P_COPYSIGN, magnitude, sign);
}

Value *t_negate_where(Value *condition, Value *x) {
    return t_where(condition, t_neg(x), x);
}

Value *t_number_where(Value *condition, double number, Value *otherwise) {
    return t_where(condition, t_number(otherwise, number), otherwise);
}

Value *t_polynomial(Value *x, const double *coefficients, int count) {
    Value *sum = t_number(x, coefficients[count - 1]);
    for (int power = count - 2; power >= 0; power--)
        sum = t_addn(t_mul(sum, x), coefficients[power]);
    return sum;
}

/* Subtracts a zero that has the error. */
Value *t_may_err_by(Value *x, Value *scale, double ulps) {
    if (dtype_is_complex(x->dtype)) {
        Value *re = t_may_err_by(t_real(x), scale, ulps);
        return t_complex(re, t_may_err_by(t_imag(x), scale, ulps));
    }
    Value *zero = t_subn(t_may_err(t_number(x, 1), ulps), 1);
    return t_sub(x, t_number_where(t_not(t_is_finite(scale)), 0, t_mul(scale, zero)));
}

Value *t_as_column(Value *x, const Shape *shape) {
    return t_unsqueeze(t_flatten(t_expand(x, shape)), 1);
}

Value *t_sum_of_rows(Value *matrix, const Shape *shape) {
    return t_reshape(t_reduce(matrix, P_ADD, 1U << 1), shape);
}
