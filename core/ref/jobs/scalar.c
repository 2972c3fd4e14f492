#include "ref/jobs/scalar.h"

static int64_t wrapping_add(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static int64_t wrapping_sub(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

static int64_t wrapping_mul(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

static int64_t wrapping_abs(int64_t a) {
    return a < 0 ? wrapping_sub(0, a) : a;
}

/* A zero divisor is reported by the tg.check before the division, so any result will do. */
static int64_t truncated_div(int64_t a, int64_t b) {
    return b == 0 ? 0 : b == -1 ? wrapping_sub(0, a) : a / b;
}

static int64_t truncated_mod(int64_t a, int64_t b) {
    return b == 0 ? 0 : wrapping_sub(a, wrapping_mul(truncated_div(a, b), b));
}

static int64_t wrapping_pow(int64_t a, int64_t b) {
    if (b < 0)
        return a == 1 || a == -1 ? (b % 2 ? a : 1) : 0;
    int64_t power = 1;
    for (; b > 0; b /= 2, a = wrapping_mul(a, a))
        power = wrapping_mul(power, b % 2 ? a : 1);
    return power;
}

static int64_t shift_left(int64_t a, int64_t b, int bits) {
    return b < 0 || b >= bits ? 0 : wrapping_mul(a, wrapping_pow(2, b));
}

static int64_t shift_right(int64_t a, int64_t b) {
    return b < 0 || b > 62 ? -(a < 0) : a >> b;
}

/* The sign is that of the last remainder, as in PyTorch. */
static int64_t euclid(int64_t a, int64_t b) {
    while (a != 0) {
        int64_t rest = truncated_mod(b, a);
        b = a;
        a = rest;
    }
    return b;
}

static double shift_float(double a, double exponent) {
    return ldexp(a, (int)fmin(fmax(exponent, -4096), 4096));
}

OUT_OF_LINE double scalar_real(Prim prim, double a, double b) {
    switch (prim) {
#define POINTWISE(id, name, arity, domain, result, on_floats, ...)                                 \
    case P_##id:                                                                                   \
        return on_floats;
#include "ir/pointwise.def"
#undef POINTWISE
    default:
        return 0;
    }
}

static int64_t scalar_integer(Prim prim, int64_t a, int64_t b, int bits) {
    switch (prim) {
#define POINTWISE(id, name, arity, domain, result, on_floats, on_integers, ...)                    \
    case P_##id:                                                                                   \
        return on_integers;
#include "ir/pointwise.def"
#undef POINTWISE
    default:
        return 0;
    }
}

/* Where the top bit of a u64 must not count as a sign. */
static int64_t scalar_u64(Prim prim, uint64_t a, uint64_t b) {
    switch (prim) {
    case P_ABS:
        return (int64_t)a;
    case P_DIV:
        return b ? (int64_t)(a / b) : 0;
    case P_FMOD:
        return b ? (int64_t)(a % b) : 0;
    case P_MAX:
    case P_MIN:
        return (int64_t)((a > b) == (prim == P_MAX) ? a : b);
    case P_LT:
        return a < b;
    case P_LE:
        return a <= b;
    case P_SHR:
        return b < 64 ? (int64_t)(a >> b) : 0;
    case P_POW: /* the powers of an odd number repeat after 2^62, and those of an even one are 0 */
        return wrapping_pow((int64_t)a, (int64_t)(b >> 63 ? b % (1ULL << 62) + (1ULL << 62) : b));
    case P_GCD:
        for (uint64_t rest; a != 0; b = a, a = rest)
            rest = b % a;
        return (int64_t)b;
    default:
        return scalar_integer(prim, (int64_t)a, (int64_t)b, 64);
    }
}

OUT_OF_LINE Cell scalar_apply(Prim prim, DType dtype, Cell a, Cell b) {
    if (dtype == U64)
        return integer_cell(scalar_u64(prim, (uint64_t)a.integer, (uint64_t)b.integer));
    if (dtype_is_integral(dtype)) {
        int bits = dtype == BOOL ? 1 : 8 * dtypes[dtype].bytes;
        return integer_cell(wrap_to(dtype, scalar_integer(prim, a.integer, b.integer, bits)));
    }
    double real = scalar_real(prim, a.real, b.real);
    return prim_gives_truth(prim) ? integer_cell(real != 0) : real_cell(real);
}

Cell scalar_cast(DType from, DType to, Cell x) {
    if (dtype_is_integral(from) && dtype_is_integral(to))
        return integer_cell(wrap_to(to, x.integer));
    if (dtype_is_integral(from))
        return real_cell(convert_integer(from, to, x.integer));
    if (dtype_is_integral(to))
        return integer_cell(to == BOOL ? x.real != 0 : truncate_to(to, x.real));
    return real_cell(convert_to(to, x.real));
}

Cell scalar_identity(Prim combiner, DType dtype) {
    if (combiner == P_ADD || combiner == P_MUL)
        return scalar_cast(I64, dtype, integer_cell(combiner == P_MUL));
    if (dtype_is_integral(dtype))
        return integer_cell(combiner == P_MAX ? dtypes[dtype].min : largest_integer(dtype));
    return real_cell(combiner == P_MAX ? -INFINITY : INFINITY);
}
