/* logic.c: comparisons, tests, logical and bitwise ops, and choosing between values. */
#include "ir/define.h"
#include "ir/pointwise.h"

#include <math.h>

static Value *binary(const Call *c) {
    return t_binary((Prim)c->variant, c->x[0], c->x[1]);
}

static Value *swapped(const Call *c) {
    return t_binary((Prim)c->variant, c->x[1], c->x[0]);
}

static Value *not_equal(const Call *c) {
    return t_not(t_eq(c->x[0], c->x[1]));
}

static Value *is_nan(const Call *c) {
    return t_is_nan(c->x[0]);
}

static Value *is_inf(const Call *c) {
    return t_is_inf(c->x[0]);
}

/* The variant is the sign. */
static Value *is_signed_inf(const Call *c) {
    Value *x = c->x[0];
    return dtype_is_float(x->dtype) ? t_eqn(x, c->variant * (double)INFINITY) : t_is_inf(x);
}

static Value *is_finite(const Call *c) {
    return t_is_finite(c->x[0]);
}

static Value *is_real(const Call *c) {
    Value *x = c->x[0];
    if (dtype_is_complex(x->dtype))
        return t_eqn(t_imag(x), 0);
    return t_expand_as(t_const(c->graph, arg_bool(true), BOOL), x);
}

static Value *tolerance(const Call *c, int index, DType dtype) {
    require(c, !arg_is_number(c->arg[index]) || arg_number(c->arg[index]).re >= 0,
            "%s cannot be negative or NaN", c->op->params.items[index].name);
    return operand_in(c, c->arg[index], dtype);
}

static Value *is_close(const Call *c) {
    require_same_dtypes(c, c->arg[0].value, c->arg[1].value);
    Value *a = c->x[0], *b = c->x[1], *is_same = t_eq(a, b);
    if (c->arg[4].flag)
        is_same = t_or(is_same, t_and(t_is_nan(a), t_is_nan(b)));
    if (arg_is(c->arg[2], 0) && arg_is(c->arg[3], 0))
        return is_same;
    DType dtype = dtype_is_integral(c->dtype) ? F32 : a->dtype;
    a = t_cast(a, dtype);
    b = t_cast(b, dtype);
    Value *apart = t_abs(t_may_round(t_sub(a, b), c->dtype));
    Value *relative = t_abs(t_may_round(t_mul(b, tolerance(c, 2, dtype)), c->dtype));
    Value *absolute = t_may_round(tolerance(c, 3, apart->dtype), c->dtype);
    Value *allowed = t_may_round(t_add(relative, absolute), c->dtype);
    return t_or(is_same, t_and(t_is_finite(apart), t_le(apart, allowed)));
}

static Value *sign_bit(const Call *c) {
    return t_sign_bit(c->x[0]);
}

static Value *logical(const Call *c) {
    Value *a = t_cast(c->x[0], BOOL);
    return c->variant == P_NOT ? t_not(a) : t_binary((Prim)c->variant, a, t_cast(c->x[1], BOOL));
}

static Value *bitwise_not(const Call *c) {
    return t_not(c->x[0]);
}

static Value *where(const Call *c) {
    DType tested = promoted_dtype(c->arg, 1);
    require(c, tested == BOOL || tested == U8, "needs a bool condition, got %s",
            dtype_name(tested));
    Arg weak =
        c->arg[0].kind == ARG_VALUE && tested == U8 ? arg_value(t_cast(c->x[0], BOOL)) : c->arg[0];
    /* The condition only tells whether two numbers give a tensor. */
    bool has_tensor = false;
    for (int i = 1; i <= 2; i++)
        has_tensor |= c->arg[i].kind == ARG_VALUE && !c->arg[i].value->is_scalar;
    DType dtype = promoted_dtype((const Arg[]){c->arg[1], c->arg[2], weak}, has_tensor ? 2 : 3);
    Value *condition = operand_in(c, weak, BOOL), *a = scalar_as_tensor(c, c->arg[1], dtype);
    return t_where(condition, a, scalar_as_tensor(c, c->arg[2], dtype));
}

/* What require_fits asks of a literal, asked at run time of a tensor. */
static Value *checked_to_fit(Value *x, DType dtype) {
    static const char message[] = "the value does not fit in the tensor's dtype";
    const DTypeInfo *info = &dtypes[dtype];
    if (dtype == BOOL || dtype_is_complex(dtype) || dtype_holds(dtype, x->dtype))
        return x;
    if (dtype_is_complex(x->dtype))
        x = t_check(t_real(x), t_eqn(t_imag(x), 0), message);
    Value *wide = t_cast(x, F64);
    if (dtype_is_float(dtype))
        return t_check(x, t_or(t_len(t_abs(wide), info->largest), t_not(t_is_finite(wide))),
                       message);
    bool may_wrap = dtype == U8 && dtype_is_integral(x->dtype);
    Value *is_above_least = t_gen(wide, (double)(may_wrap ? -info->max : info->min));
    return t_check(x, t_and(is_above_least, t_len(wide, (double)info->max)), message);
}

static Value *masked_fill(const Call *c) {
    require(c, c->x[1]->dtype == BOOL, "needs a bool mask, got %s", dtype_name(c->x[1]->dtype));
    require(c, !c->x[2] || c->x[2]->rank == 0, "the value must have rank 0");
    Arg value = c->x[2] ? arg_value(checked_to_fit(c->x[2], c->dtype)) : c->arg[2];
    return t_where(c->x[1], scalar_in(c, value, c->dtype), c->x[0]);
}

static Value *made_finite(const Call *c, Value *x) {
    double largest = dtypes[c->dtype].largest;
    Value *for_nan = is_given(c, 1) ? operand_in(c, c->arg[1], x->dtype) : t_number(x, 0);
    Value *for_top = is_given(c, 2) ? operand_in(c, c->arg[2], x->dtype) : t_number(x, largest);
    Value *for_bottom = is_given(c, 3) ? operand_in(c, c->arg[3], x->dtype) : t_number(x, -largest);
    Value *finite =
        t_where(t_eqn(x, INFINITY), for_top, t_where(t_eqn(x, -INFINITY), for_bottom, x));
    return t_where(t_is_nan(x), for_nan, finite);
}

static Value *nan_to_num(const Call *c) {
    Value *x = c->x[0];
    if (!dtype_is_complex(c->dtype))
        return dtype_is_integral(c->dtype) ? x : made_finite(c, x);
    Value *re = made_finite(c, t_real(x));
    return t_complex(re, made_finite(c, t_imag(x)));
}

#define PAIR ".Tensor|Scalar(Operand self, Operand other)"
#define BITS ".Tensor|Scalar|Scalar_Tensor(Operand self, Operand other)"
#define SHIFT ".Tensor|Tensor_Scalar|Scalar_Tensor(Operand self, Operand other)"

enum {
    EQUALITY = OP_ARITHMETIC | OP_NARROW_SCALARS,
    ORDER = EQUALITY | OP_NO_COMPLEX,
    TEST = OP_ELEMENTWISE | OP_PROMOTES,
    LOGICAL = OP_ARITHMETIC | OP_NARROW_SCALARS,
    BITWISE = OP_ARITHMETIC | OP_NO_FLOAT | OP_NO_COMPLEX,
    OPERATOR = BITWISE & ~OP_IN_PLACE,
};

const OpRow logic_ops[] = {
    {"eq" PAIR, binary, EQUALITY, P_EQ},
    {"ne" PAIR, not_equal, EQUALITY},
    {"lt" PAIR, binary, ORDER, P_LT},
    {"le" PAIR, binary, ORDER, P_LE},
    {"gt" PAIR, swapped, ORDER, P_LT},
    {"ge" PAIR, swapped, ORDER, P_LE},
    {"isnan(Operand self)", is_nan, TEST},
    {"isinf(Operand self)", is_inf, TEST},
    {"isfinite(Operand self)", is_finite, TEST},
    {"isposinf(Tensor self)", is_signed_inf, TEST | OP_NO_COMPLEX, 1},
    {"isneginf(Tensor self)", is_signed_inf, TEST | OP_NO_COMPLEX, -1},
    {"isreal(Tensor self)", is_real, OP_ELEMENTWISE},
    {"isclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=false)",
     is_close, TEST},
    {"signbit(Operand self)", sign_bit, TEST | OP_NO_COMPLEX},
    {"logical_not(Operand self)", logical, LOGICAL, P_NOT},
    {"logical_and(Operand self, Operand other)", logical, LOGICAL, P_AND},
    {"logical_or(Operand self, Operand other)", logical, LOGICAL, P_OR},
    {"logical_xor(Operand self, Operand other)", logical, LOGICAL, P_XOR},
    {"bitwise_not(Operand self)", bitwise_not, BITWISE},
    {"bitwise_and" BITS, binary, BITWISE, P_AND},
    {"bitwise_or" BITS, binary, BITWISE, P_OR},
    {"bitwise_xor" BITS, binary, BITWISE, P_XOR},
    {"bitwise_left_shift" SHIFT, binary, BITWISE | OP_NO_BOOL, P_SHL},
    {"bitwise_right_shift" SHIFT, binary, BITWISE | OP_NO_BOOL, P_SHR},
    {"__and__" PAIR, binary, OPERATOR, P_AND},
    {"__or__" PAIR, binary, OPERATOR, P_OR},
    {"__xor__" PAIR, binary, OPERATOR, P_XOR},
    {"__lshift__" PAIR, binary, OPERATOR | OP_NO_BOOL, P_SHL},
    {"__rshift__" PAIR, binary, OPERATOR | OP_NO_BOOL, P_SHR},
    {"where.self|ScalarSelf|ScalarOther|Scalar(Operand condition, Operand self, Operand other)",
     where, OP_ELEMENTWISE},
    {"masked_fill.Scalar|Tensor(Tensor self, Tensor mask, Operand value)", masked_fill,
     OP_IN_PLACE},
    {"nan_to_num(Tensor self, float? nan=none, float? posinf=none, float? neginf=none)", nan_to_num,
     OP_ARITHMETIC},
    {0},
};
