#include "ir/ops/draw.h"

#include "tensor/random.h"
#include <math.h>

static Value *integer(const Call *c, uint64_t bits) {
    return t_const(c->graph, arg_int((int64_t)bits), I64);
}

static Value *top_bits(const Call *c, Value *x, int count) {
    Value *shifted = t_binary(P_SHR, x, integer(c, (uint64_t)(64 - count)));
    return t_and(shifted, integer(c, ((uint64_t)1 << count) - 1));
}

static Value *folded(const Call *c, Value *x, int shift) {
    return t_binary(P_XOR, x, top_bits(c, x, 64 - shift));
}

/* A seed that is a number is hashed first, so that no draw repeats an input's data. */
static Value *key_of(const Call *c, int stream) {
    int seed = param_place(c, "seed");
    if (!c->x[seed])
        return integer(c, random_bits((uint64_t)int_arg(c, seed), ~(uint64_t)stream - 1));
    require(c, c->x[seed]->rank == 0 && c->x[seed]->dtype == I64, "the seed must be an i64[]");
    return t_add(t_mul(c->x[seed], integer(c, random_bits(0, 0) | 1)),
                 integer(c, random_bits(1, (uint64_t)stream)));
}

/* SplitMix64. */
Value *draw_bits(const Call *c, const Shape *shape, int stream) {
    Value *counters = t_reshape(t_iota(c->graph, shape_count(shape)), shape);
    Value *x = t_add(t_mul(counters, integer(c, 0x9e3779b97f4a7c15U)), key_of(c, stream));
    x = t_mul(folded(c, x, 30), integer(c, 0xbf58476d1ce4e5b9U));
    x = t_mul(folded(c, x, 27), integer(c, 0x94d049bb133111ebU));
    return folded(c, x, 31);
}

Value *draw_uniform(const Call *c, const Shape *shape, DType dtype, int stream) {
    int precision = dtypes[dtype].precision;
    Value *whole = top_bits(c, draw_bits(c, shape, stream), precision);
    return t_muln(t_cast(whole, dtype_arithmetic(dtype)), ldexp(1, -precision));
}

Value *draw_exponential(const Call *c, const Shape *shape, int stream) {
    Value *odd = t_or(top_bits(c, draw_bits(c, shape, stream), 53), integer(c, 1));
    return t_neg(t_log(t_muln(t_cast(odd, F64), 0x1p-53)));
}

Value *draw_normal(const Call *c, const Shape *shape, DType dtype) {
    Value *energy = draw_exponential(c, shape, 0);
    Value *angle = t_muln(draw_uniform(c, shape, F64, 1), 2 * M_PI),
          *across = t_unary(P_COS, angle);
    if (!dtype_is_complex(dtype))
        return t_mul(t_sqrt(t_muln(energy, 2)), across);
    Value *radius = t_sqrt(energy), *re = t_mul(radius, across);
    return t_complex(re, t_mul(radius, t_unary(P_SIN, angle)));
}

Value *draw_integers(const Call *c, const Shape *shape, Size low, Size high) {
    require(c, low.value < high.value, "the low end must be below the high one");
    Value *bits = draw_bits(c, shape, 0), *start = t_size(bits, low);
    Value *span = t_sub(t_size(bits, high), start);
    /* A span of 2^63 or more has wrapped. Every draw of 63 bits lies within it then. */
    Value *draw = top_bits(c, bits, 63);
    return t_add(start, t_where(t_ltn(span, 0), draw, t_binary(P_FMOD, draw, span)));
}
