/* logic.c: comparisons, tests, logical and bitwise ops, and choosing between values. */
#include "ir/define.h"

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

static Value *infinite(Value *x) {
    if (dtype_is_complex(x->dtype))
        return t_or(infinite(t_real(x)), infinite(t_imag(x)));
    return dtype_is_float(x->dtype) ? t_eqn(t_abs(x), INFINITY) : t_lt(x, x);
}

static Value *is_inf(const Call *c) {
    return infinite(c->x[0]);
}

static Value *is_finite(const Call *c) {
    return t_not(t_or(t_is_nan(c->x[0]), infinite(c->x[0])));
}

static Value *sign_bit(const Call *c) {
    Value *x = c->x[0];
    return t_ltn(dtype_is_float(x->dtype) ? t_binary(P_COPYSIGN, t_number(x, 1), x) : x, 0);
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
    DType dtype = promoted_dtype((const Arg[]){weak, c->arg[1], c->arg[2]}, 3);
    Value *condition = operand_in(c, weak, BOOL), *a = scalar_as_tensor(c, c->arg[1], dtype);
    return t_where(condition, a, scalar_as_tensor(c, c->arg[2], dtype));
}

static Value *masked_fill(const Call *c) {
    require(c, c->x[1]->dtype == BOOL, "needs a bool mask, got %s", dtype_name(c->x[1]->dtype));
    require(c, !c->x[2] || c->x[2]->rank == 0, "the value must have rank 0");
    return t_where(c->x[1], scalar_in(c, c->arg[2], c->dtype), c->x[0]);
}

static Value *nan_to_num(const Call *c) {
    Value *x = c->x[0];
    if (dtype_is_integral(c->dtype))
        return x;
    double largest = dtypes[c->dtype].largest;
    Value *for_nan = is_given(c, 1) ? scalar_arg(c, 1) : t_number(x, 0);
    Value *for_top = is_given(c, 2) ? scalar_arg(c, 2) : t_number(x, largest);
    Value *for_bottom = is_given(c, 3) ? scalar_arg(c, 3) : t_number(x, -largest);
    Value *finite =
        t_where(t_eqn(x, INFINITY), for_top, t_where(t_eqn(x, -INFINITY), for_bottom, x));
    return t_where(t_is_nan(x), for_nan, finite);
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
