/* arithmetic.c: the four operations, division's roundings, and powers. */
#include "ir/define.h"

#include "ir/pointwise.h"

Value *on_sizes(const Call *c, Size (*operation)(Size, Size)) {
    Size a, b;
    if (!operand_is_size(c->arg[0], &a) || !operand_is_size(c->arg[1], &b))
        return NULL;
    if (b.value == 0 && (operation == size_floordiv || operation == size_mod))
        return NULL;
    Size result = operation(a, b);
    bool is_saturated = result.value == INT64_MAX || result.value == -INT64_MAX;
    return is_saturated ? NULL : t_const(c->graph, arg_size(result), I64);
}

/* Python counts with bools where PyTorch stays in logic. */
static Value *counted(const Call *c, int index) {
    bool is_python_bool = c->dtype == BOOL && operands_are_scalars(c->arg, 2);
    return is_python_bool ? t_cast(c->x[index], I64) : c->x[index];
}

static Value *times_alpha(const Call *c, Value *x) {
    Arg alpha = c->arg[2];
    Kind kind = alpha.kind == ARG_VALUE ? dtype_kind(alpha.value->dtype) : arg_number(alpha).kind;
    require(c, kind <= KIND_INT || kind <= dtype_kind(c->dtype),
            "alpha is of a higher kind than the %s operands", dtype_name(c->dtype));
    require(c, kind != KIND_BOOL || c->dtype == BOOL, "a bool alpha needs bool operands");
    /* Eager's product with 1+0i may turn the sign of a zero, and spreads a NaN to both parts. */
    if (arg_is(alpha, 1))
        return dtype_is_complex(x->dtype) ? t_open_where(t_not(t_is_finite(x)), t_any_zero(x)) : x;
    return t_may_round(t_mul(x, t_may_round(scalar_arg(c, 2), c->dtype)), c->dtype);
}

static Value *add(const Call *c) {
    Value *size = arg_is(c->arg[2], 1) ? on_sizes(c, size_add) : NULL;
    return size ? size : t_add(counted(c, 0), times_alpha(c, counted(c, 1)));
}

/* The variant is the place of the minuend. */
static Value *sub(const Call *c) {
    for (int i = 0; i < 2 && !operands_are_scalars(c->arg, 2); i++)
        require(c, promoted_dtype(&c->arg[i], 1) != BOOL,
                "cannot subtract with a bool; use logical_xor or logical_not");
    Value *size = c->variant == 0 && arg_is(c->arg[2], 1) ? on_sizes(c, size_sub) : NULL;
    return size ? size : t_sub(counted(c, c->variant), times_alpha(c, counted(c, !c->variant)));
}

/* Beside f16 or bf16, a second operand of rank 0 keeps its precision in products and quotients. */
static bool has_wide_factor(const Call *c) {
    return dtype_is_half(c->dtype) && c->x[1]->rank == 0;
}

static Value *factor(const Call *c) {
    return has_wide_factor(c) ? operand_in(c, c->arg[1], F32) : counted(c, 1);
}

static Value *mul(const Call *c) {
    Value *size = on_sizes(c, size_mul);
    return size ? size : t_mul(counted(c, 0), factor(c));
}

static Value *true_divide(const Call *c) {
    if (!dtype_is_integral(c->dtype))
        return t_div(c->x[0], factor(c));
    DType real = operands_are_scalars(c->arg, 2) ? F64 : F32;
    Value *dividend = operand_in(c, c->arg[0], real);
    return t_div(dividend, operand_in(c, c->arg[1], real));
}

static Value *divisor(const Call *c, Value *b) {
    require(c, c->dtype != BOOL && !dtype_is_complex(c->dtype), "cannot round a quotient of %s",
            dtype_name(c->dtype));
    if (!dtype_is_integral(c->dtype))
        return b;
    /* Broadcast first, so that a zero which meets no element is no error. */
    Shape a_shape = value_shape(c->x[0]), shape = value_shape(b);
    if (shape_broadcast(&a_shape, &shape, &shape) && shape_count(&shape).value == 0)
        return b;
    return t_check(b, t_not(t_eqn(b, 0)), "integer division by zero");
}

/* Where a truncated remainder has the wrong sign for a floored one. */
static Value *needs_carry(Value *rest, Value *b) {
    return t_and(t_not(t_eqn(rest, 0)), t_binary(P_XOR, t_ltn(rest, 0), t_ltn(b, 0)));
}

/* Floats go through fmod, which is exact: floor(a / b) is off where the quotient rounds up. */
static Value *floor_divide(const Call *c) {
    Value *size = on_sizes(c, size_floordiv);
    if (size)
        return size;
    Value *a = c->x[0], *b = divisor(c, factor(c));
    Value *rest = t_binary(P_FMOD, a, b), *plain = t_div(a, b);
    Value *carry = t_cast(needs_carry(rest, b), a->dtype);
    if (dtype_is_integral(c->dtype))
        return t_sub(plain, carry);
    DType steps = has_wide_factor(c) ? F32 : c->dtype;
    Value *quotient = t_may_round(t_div(t_may_round(t_sub(a, rest), steps), b), steps);
    Value *whole = t_sub(t_unary(P_ROUND, quotient), carry);
    whole = t_where(t_eqn(whole, 0), t_binary(P_COPYSIGN, t_number(a, 0), plain), whole);
    return t_where(t_eqn(b, 0), plain, whole);
}

static Value *rounded_divide(const Call *c) {
    int mode = choice_arg(c, 2, "trunc|floor");
    if (mode != 0)
        return mode == 1 ? floor_divide(c) : true_divide(c);
    Value *quotient = t_div(c->x[0], divisor(c, factor(c)));
    if (dtype_is_integral(c->dtype))
        return quotient;
    return t_unary(P_TRUNC, has_wide_factor(c) ? quotient : t_widen(t_cast(quotient, c->dtype)));
}

static Value *truncated_remainder(const Call *c) {
    return t_binary(P_FMOD, c->x[0], divisor(c, c->x[1]));
}

static Value *floored_remainder(const Call *c) {
    Value *size = on_sizes(c, size_mod);
    if (size)
        return size;
    Value *rest = truncated_remainder(c);
    return t_where(needs_carry(rest, c->x[1]), t_add(rest, c->x[1]), rest);
}

static Value *neg(const Call *c) {
    Size size;
    if (operand_is_size(c->arg[0], &size) && size.expression)
        return t_size(c->x[0], size_sub(size_of(0), size));
    Value *negated = t_neg(c->x[0]); /* eager subtracts a complex number from 0 at times */
    return dtype_is_complex(c->dtype) ? t_any_zero(negated) : negated;
}

static Value *positive(const Call *c) {
    return c->x[0];
}

static Value *absolute(const Call *c) {
    require(c, !c->op->functional || !dtype_is_complex(c->dtype), "cannot work in place on %s",
            dtype_name(c->dtype));
    return t_abs(c->x[0]);
}

static Value *reciprocal(const Call *c) {
    return t_reciprocal(c->x[0]);
}

static Value *square(const Call *c) {
    return t_square(c->dtype == BOOL ? t_cast(c->x[0], I64) : c->x[0]);
}

/* Eager takes these shortcuts too, except on f16, and they differ from pow at zeros and infinities.
 */
static Value *literal_power(const Call *c) {
    Value *x = c->x[0];
    Arg exponent = c->arg[1];
    if (arg_is(exponent, 1))
        return x;
    if (arg_is(exponent, 2) || arg_is(exponent, 3))
        return arg_is(exponent, 2) ? t_square(x) : t_mul(t_may_round(t_square(x), c->dtype), x);
    if (arg_is(exponent, -1) || arg_is(exponent, -2))
        return t_reciprocal(arg_is(exponent, -1) ? x : t_may_round(t_square(x), c->dtype));
    if (arg_is(exponent, 0.5) || arg_is(exponent, -0.5))
        return arg_is(exponent, 0.5) ? t_sqrt(x) : t_reciprocal(t_may_round(t_sqrt(x), c->dtype));
    return NULL;
}

static Value *power(const Call *c) {
    bool are_tensors = !operands_are_scalars(c->arg, 1) && !operands_are_scalars(c->arg + 1, 1);
    require(c, c->dtype != BOOL || !are_tensors, "is not defined for two bool tensors");
    if (dtype_is_integral(c->dtype) && c->arg[1].kind == ARG_INT &&
        size_is_negative(c->arg[1].size)) {
        require(c, operands_are_scalars(c->arg, 2), "an integer has no negative integer power");
        return t_binary(P_POW, t_cast(c->x[0], F64), t_cast(c->x[1], F64));
    }
    if (dtype_is_integral(c->dtype) || dtype_is_half(c->dtype))
        require_fits(c, c->arg[1], c->dtype);
    Value *shortcut = c->dtype == F16 ? NULL : literal_power(c);
    return shortcut ? shortcut : t_binary(P_POW, c->x[0], c->x[1]);
}

static Value *float_power(const Call *c) {
    DType dtype = dtype_is_complex(promoted_dtype(c->arg, 2)) ? C128 : F64;
    require(c, !c->op->functional || c->x[0]->dtype == dtype,
            "its %s result cannot be written to %s", dtype_name(dtype), dtype_name(c->dtype));
    Arg operands[2];
    for (int i = 0; i < 2; i++)
        operands[i] = c->x[i] ? arg_value(t_cast(c->x[i], dtype)) : c->arg[i];
    return t_cast(t_call(c, "pow", operands, 2).items[0], dtype);
}

static Value *common_divisor(const Call *c) {
    Value *a = t_abs(c->x[0]);
    return t_binary(P_GCD, a, t_abs(c->x[1]));
}

/* As in C, the product of narrow integers is an i32. */
static Value *common_multiple(const Call *c) {
    DType wide = dtype_promote(c->dtype, I32);
    Value *common = t_cast(common_divisor(c), wide), *rest = t_div(t_cast(c->x[0], wide), common);
    Value *multiple = t_abs(t_mul(rest, t_cast(c->x[1], wide)));
    return t_cast(t_where(t_eqn(common, 0), common, multiple), c->dtype);
}

static Value *add_scaled(const Call *c) {
    require(c, c->variant != P_DIV || !dtype_is_integral(promoted_dtype(c->arg + 1, 2)),
            "cannot divide two integer tensors");
    Value *scaled = arg_is(c->arg[3], 1) ? c->x[1] : t_mul(scalar_arg(c, 3), c->x[1]);
    return t_add(c->x[0], t_binary((Prim)c->variant, scaled, c->x[2]));
}

static Value *multiply_add(const Call *c) {
    return t_add(t_mul(c->x[0], c->x[1]), c->x[2]);
}

/* Starts from the nearer end, so that weights of 0 and 1 give the ends exactly. */
static Value *lerp(const Call *c) {
    require_same_dtypes(c, c->arg[0].value, c->arg[1].value);
    require(c, c->dtype == c->arg[0].value->dtype, "the weight is of a higher kind than the ends");
    if (c->x[2]->rank > 0)
        require_same_dtypes(c, c->arg[0].value, c->arg[2].value);
    Value *start = c->x[0], *end = c->x[1], *weight = c->x[2];
    /* PyTorch's compiler spells `lerp_` as `sub`, `mul` and `add`, each in the operands' dtype. */
    Value *span = t_may_round(t_sub(end, start), c->dtype);
    Value *share = t_may_round(t_copy(weight), c->dtype);
    Value *from_start = t_add(start, t_may_round(t_mul(share, span), c->dtype));
    Value *from_end = t_sub(end, t_may_round(t_mul(span, t_one_minus(share)), c->dtype));
    if (dtype_is_complex(c->dtype)) /* eager may start from the far end */
        from_start = t_may_err_by(from_start, t_abs(span), 4);
    return t_where(t_ltn(t_abs(weight), 0.5), from_start, from_end);
}

#define BINARY "(Operand self, Operand other)"
#define WITH_ALPHA "(Operand self, Operand other, *, Scalar alpha=1)"
#define SCALED "(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1)"

enum {
    NARROW = OP_ARITHMETIC | OP_NARROW_SCALARS,
    INTEGRAL = OP_ARITHMETIC | OP_NO_BOOL | OP_NO_FLOAT | OP_NO_COMPLEX,
};

const OpRow arithmetic_ops[] = {
    {"add.Tensor" WITH_ALPHA, add, NARROW},
    {"add.Scalar(Operand self, Operand other, Scalar alpha=1)", add, NARROW},
    {"sub.Tensor" WITH_ALPHA, sub, NARROW},
    {"sub.Scalar(Operand self, Operand other, Scalar alpha=1)", sub, NARROW},
    {"rsub.Tensor" WITH_ALPHA, sub, NARROW & ~OP_IN_PLACE, 1},
    {"rsub.Scalar(Operand self, Operand other, Scalar alpha=1)", sub, NARROW & ~OP_IN_PLACE, 1},
    {"mul.Tensor|Scalar" BINARY, mul, OP_ARITHMETIC},
    {"div.Tensor|Scalar" BINARY, true_divide, OP_MATH},
    {"div.Tensor_mode|Scalar_mode(Operand self, Operand other, *, str? rounding_mode)",
     rounded_divide, OP_ARITHMETIC},
    {"true_divide.Tensor|Scalar" BINARY, true_divide, OP_MATH},
    {"floor_divide.default|Tensor|Scalar" BINARY, floor_divide, OP_ARITHMETIC},
    {"remainder.Tensor|Scalar|Scalar_Tensor" BINARY, floored_remainder, NARROW},
    {"fmod.Tensor|Scalar" BINARY, truncated_remainder, NARROW},
    {"neg(Operand self)", neg, OP_ARITHMETIC | OP_NO_BOOL},
    {"positive(Tensor self)", positive, OP_VIEW | OP_NO_BOOL},
    {"abs(Operand self)", absolute, OP_ARITHMETIC | OP_NO_BOOL},
    {"reciprocal(Operand self)", reciprocal, OP_MATH},
    {"square(Operand self)", square, OP_ARITHMETIC},
    {"pow.Tensor_Tensor|Tensor_Scalar|Scalar|Tensor(Operand self, Operand exponent)", power,
     NARROW},
    {"float_power.Tensor_Tensor|Tensor_Scalar|Scalar(Operand self, Operand exponent)", float_power,
     OP_ELEMENTWISE | OP_IN_PLACE},
    {"gcd(Tensor self, Tensor other)", common_divisor, INTEGRAL},
    {"lcm(Tensor self, Tensor other)", common_multiple, INTEGRAL},
    {"prims.fma(Tensor a, Tensor b, Tensor c)", multiply_add, OP_ELEMENTWISE | OP_PROMOTES},
    {"addcmul" SCALED, add_scaled, OP_ARITHMETIC | OP_NO_BOOL, P_MUL},
    {"addcdiv" SCALED, add_scaled, OP_ARITHMETIC | OP_NO_BOOL | OP_NO_INT, P_DIV},
    {"lerp.Scalar|Tensor(Tensor self, Tensor end, Operand weight)", lerp,
     OP_ARITHMETIC | OP_NO_BOOL | OP_NO_INT},
    {0},
};
