/* clamp.c: the larger or smaller of two values, clamps, and signs. */
#include "ir/define.h"

static Value *extreme(const Call *c) {
    Value *size = on_sizes(c, c->variant == P_MAX ? size_max : size_min);
    return size ? size : t_binary((Prim)c->variant, c->x[0], c->x[1]);
}

/* A NaN gives way to the other operand. */
static Value *extreme_of_numbers(const Call *c) {
    Value *a = c->x[0], *b = c->x[1], *plain = t_binary((Prim)c->variant, a, b);
    Value *unless_b_is_nan = t_where(t_is_nan(b), a, plain);
    return t_where(t_is_nan(a), b, unless_b_is_nan);
}

static Value *clamp_one_side(const Call *c) {
    require_fits(c, c->arg[1], c->dtype);
    return extreme(c);
}

static Value *clamp(const Call *c) {
    require_fits(c, c->arg[1], c->dtype);
    require_fits(c, c->arg[2], c->dtype);
    require(c, c->x[1] || c->x[2], "needs a min or a max");
    Value *raised = c->x[1] ? t_max(c->x[1], c->x[0]) : c->x[0];
    return c->x[2] ? t_min(c->x[2], raised) : raised;
}

static Value *sign(const Call *c) {
    Value *x = c->x[0];
    if (dtype_is_complex(x->dtype)) {
        Value *length = t_abs(x), *re = t_div(t_real(x), length);
        return t_where(t_eqn(length, 0), t_number(x, 0), t_complex(re, t_div(t_imag(x), length)));
    }
    Value *is_above = t_cast(t_gtn(x, 0), x->dtype);
    return t_sub(is_above, t_cast(t_ltn(x, 0), x->dtype));
}

static Value *heaviside(const Call *c) {
    require_same_dtypes(c, c->arg[0].value, c->arg[1].value);
    Value *x = c->x[0], *step = t_cast(t_gtn(x, 0), x->dtype);
    return t_where(t_eqn(x, 0), c->x[1], step);
}

#define BINARY "(Operand self, Operand other)"

enum { ORDERED = OP_ELEMENTWISE | OP_PROMOTES | OP_NO_COMPLEX };

const OpRow clamp_ops[] = {
    {"maximum" BINARY, extreme, ORDERED, P_MAX},
    {"minimum" BINARY, extreme, ORDERED, P_MIN},
    {"max.other" BINARY, extreme, ORDERED, P_MAX},
    {"min.other" BINARY, extreme, ORDERED, P_MIN},
    {"clamp.default|Tensor(Operand self, Operand? min=none, Operand? max=none)", clamp,
     ORDERED | OP_IN_PLACE},
    {"fmax" BINARY, extreme_of_numbers, ORDERED, P_MAX},
    {"fmin" BINARY, extreme_of_numbers, ORDERED, P_MIN},
    {"clamp_min.default|Tensor(Operand self, Operand min)", clamp_one_side, ORDERED | OP_IN_PLACE,
     P_MAX},
    {"clamp_max.default|Tensor(Operand self, Operand max)", clamp_one_side, ORDERED | OP_IN_PLACE,
     P_MIN},
    {"sign(Operand self)", sign, ORDERED | OP_IN_PLACE},
    {"sgn(Operand self)", sign, OP_ARITHMETIC},
    {"heaviside(Tensor self, Tensor values)", heaviside, ORDERED | OP_IN_PLACE},
    {0},
};
