#include "ref/scalar.h"

#include <math.h>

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
    if (b == 0)
        return 1;
    int64_t root = wrapping_pow(a, b / 2);
    return wrapping_mul(wrapping_mul(root, root), b % 2 ? a : 1);
}

static int64_t shift_left(int64_t a, int64_t b, int bits) {
    return b < 0 || b >= bits ? 0 : wrapping_mul(a, wrapping_pow(2, b));
}

static int64_t shift_right(int64_t a, int64_t b) {
    return b < 0 || b > 62 ? -(a < 0) : a >> b;
}

static double nan_max(double a, double b) {
    return isnan(a) || isnan(b) ? NAN : b < a ? a : b;
}

static double nan_min(double a, double b) {
    return isnan(a) || isnan(b) ? NAN : b > a ? a : b;
}

/* The sign is that of the last remainder, as in PyTorch. */
static int64_t euclid(int64_t a, int64_t b) {
    return a == 0 ? b : euclid(truncated_mod(b, a), a);
}

static double shift_float(double a, double exponent) {
    return ldexp(a, (int)fmin(fmax(exponent, -4096), 4096));
}

#define POINTWISE(id, name, arity, domain, result, on_floats, on_integers, ...)                    \
    static double real_##id(double a, double b) {                                                  \
        (void)a;                                                                                   \
        (void)b;                                                                                   \
        return on_floats;                                                                          \
    }                                                                                              \
    static int64_t integer_##id(int64_t a, int64_t b, int bits) {                                  \
        (void)a;                                                                                   \
        (void)b;                                                                                   \
        (void)bits;                                                                                \
        return on_integers;                                                                        \
    }
#include "ir/pointwise.def"
#undef POINTWISE

static const struct {
    RealFunction *real;
    int64_t (*integer)(int64_t a, int64_t b, int bits);
} functions[] = {
#define POINTWISE(id, ...) [P_##id] = {real_##id, integer_##id},
#include "ir/pointwise.def"
#undef POINTWISE
};

RealFunction *scalar_real_function(Prim prim) {
    return functions[prim].real;
}

Cell scalar_apply(Prim prim, DType dtype, Cell a, Cell b) {
    if (dtype_is_integral(dtype)) {
        int bits = dtype == BOOL ? 1 : 8 * dtypes[dtype].bytes;
        return (Cell){.integer =
                          wrap_to(dtype, functions[prim].integer(a.integer, b.integer, bits))};
    }
    double real = functions[prim].real(a.real, b.real);
    return prim_gives_truth(prim) ? (Cell){.integer = real != 0} : (Cell){.real = real};
}

Cell scalar_identity(Prim combiner, DType dtype) {
    if (combiner == P_ADD || combiner == P_MUL)
        return cell_of(number_cast(number_int(combiner == P_MUL), dtype));
    if (dtype_is_integral(dtype))
        return (Cell){.integer = combiner == P_MAX ? dtypes[dtype].min : dtypes[dtype].max};
    return (Cell){.real = combiner == P_MAX ? -INFINITY : INFINITY};
}
