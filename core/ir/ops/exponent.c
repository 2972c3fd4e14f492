/* exponent.c: the ops that take a float apart into its mantissa and exponent, or put it together.
 */
#include "ir/define.h"
#include "ir/pointwise.h"

#include <math.h>

static Value *shifted(Value *x, Value *exponent) {
    return t_binary(P_LDEXP, x, exponent);
}

/* Only a float and an integer give an exact result. Eager cuts that integer to 32 bits. */
static Value *load_exponent(const Call *c) {
    Value *x = c->x[0], *exponent = c->x[1];
    if (dtype_is_float(x->dtype) && dtype_kind(exponent->dtype) == KIND_INT) {
        Value *wide = t_widen(x);
        return t_cast(shifted(wide, t_cast(t_cast(exponent, I32), wide->dtype)), x->dtype);
    }
    bool is_base_a_number = dtype_is_integral(x->dtype) || x->dtype == F32;
    Arg two = is_base_a_number ? arg_float(2) : arg_value(t_number(x, 2));
    return T_CALL(c, "mul", c->arg[0], arg_value(T_CALL(c, "pow", two, c->arg[1])));
}

static Value *split_exponent(const Call *c) {
    Value *x = c->x[0], *highest_bit = t_unary(P_LOGB, x);
    Value *exponent = t_number_where(t_not(t_is_finite(highest_bit)), 0, t_addn(highest_bit, 1));
    yield(c, shifted(x, t_neg(exponent)));
    return t_cast(exponent, I32);
}

/* The next magnitude up or down. It is counted in units of the gap to it, which is exact. */
static Value *neighbour(Value *size, Value *is_up, DType dtype) {
    const DTypeInfo *info = &dtypes[dtype];
    Value *highest_bit = t_unary(P_LOGB, size);
    Value *is_power_of_two = t_eqn(shifted(size, t_neg(highest_bit)), 1);
    Value *gap_halves = t_and(is_power_of_two, t_not(is_up));
    Value *binade = t_where(gap_halves, t_subn(highest_bit, 1), highest_bit);
    Value *gap_exponent = t_subn(t_maxn(binade, info->min_exponent), info->precision - 1);
    Value *units = t_cast(shifted(size, t_neg(gap_exponent)), I64);
    Value *moved = t_where(is_up, t_addn(units, 1), t_subn(units, 1));
    Value *next = shifted(t_cast(moved, size->dtype), gap_exponent);
    return t_number_where(t_is_inf(size), info->largest, next);
}

static Value *next_after(const Call *c) {
    Value *x = c->x[0], *goal = c->x[1], *is_zero = t_eqn(x, 0);
    Value *is_outward = t_eq(t_lt(x, goal), t_gtn(x, 0));
    Value *size = neighbour(t_abs(x), t_or(is_zero, is_outward), c->dtype);
    Value *next = t_where(t_eq(x, goal), goal, t_copysign(size, t_where(is_zero, goal, x)));
    return t_number_where(t_or(t_is_nan(x), t_is_nan(goal)), NAN, next);
}

const OpRow exponent_ops[] = {
    {"ldexp.Tensor|default(Tensor self, Tensor other)", load_exponent,
     OP_ELEMENTWISE | OP_IN_PLACE},
    {"frexp.Tensor(Tensor self)", split_exponent, OP_ELEMENTWISE | OP_PROMOTES | OP_FLOATS_ONLY},
    {"nextafter(Tensor self, Tensor other)", next_after, OP_ARITHMETIC | OP_FLOATS_ONLY},
    {0},
};
