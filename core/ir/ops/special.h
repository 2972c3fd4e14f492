/* special.h: what the families of special functions share. */
#pragma once
#include "ir/define.h"
#include "ir/pointwise.h"

enum {
    REAL_MATH = OP_MATH | OP_NO_COMPLEX,
    SPECIAL = REAL_MATH & ~OP_IN_PLACE, /* nothing in torch.special works in place */
};

static inline Value *in_f64(const Call *c, int index) {
    return t_cast(c->x[index], F64);
}

static inline void refuse_halves(const Call *c) {
    require(c, !dtype_is_half(c->dtype), "is not defined for %s", dtype_name(c->dtype));
}
