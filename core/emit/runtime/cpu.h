/* cpu.h: the start of every generated C file. */
#include <stdbool.h>
#include <stdint.h>

#define TG_HELPER static inline

/* Reading <math.h> would take a third of a small build, so what kernels need of it is here. */
#ifndef NAN
#define NAN __builtin_nanf("")
#define INFINITY __builtin_inff()
#define TG_UNARY(name)                                                                             \
    double name(double);                                                                           \
    float name##f(float)
#define TG_BINARY(name)                                                                            \
    double name(double, double);                                                                   \
    float name##f(float, float)
TG_UNARY(acos);
TG_UNARY(acosh);
TG_UNARY(asin);
TG_UNARY(asinh);
TG_UNARY(atan);
TG_UNARY(atanh);
TG_UNARY(ceil);
TG_UNARY(cos);
TG_UNARY(cosh);
TG_UNARY(erf);
TG_UNARY(erfc);
TG_UNARY(exp);
TG_UNARY(exp2);
TG_UNARY(expm1);
TG_UNARY(fabs);
TG_UNARY(floor);
TG_UNARY(lgamma);
TG_UNARY(log);
TG_UNARY(log10);
TG_UNARY(log1p);
TG_UNARY(log2);
TG_UNARY(logb);
TG_UNARY(rint);
TG_UNARY(sin);
TG_UNARY(sinh);
TG_UNARY(sqrt);
TG_UNARY(tan);
TG_UNARY(tanh);
TG_UNARY(trunc);
TG_BINARY(atan2);
TG_BINARY(copysign);
TG_BINARY(fmod);
TG_BINARY(hypot);
TG_BINARY(pow);
double ldexp(double, int);
#endif

/* glibc has vector forms of these, which are as exact as the reference demands. */
#if defined(_OPENMP) && defined(__x86_64__) && !defined(__clang__) &&                              \
    __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235
__attribute__((simd("notinbranch"))) float expf(float), tanhf(float), erff(float);
#endif

/* A kernel's arguments come as an array of these. */
typedef union {
    void *buffer;
    int64_t i64;
    double f64;
} tg_argument;

typedef union {
    float real;
    uint32_t bits;
} tg_float_bits;

TG_HELPER float tg_float_from_bits(uint32_t bits) {
    return (tg_float_bits){.bits = bits}.real;
}

TG_HELPER uint32_t tg_bits_of_float(float real) {
    return (tg_float_bits){.real = real}.bits;
}

TG_HELPER int64_t tg_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

TG_HELPER int64_t tg_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

TG_HELPER float tg_from_f16(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, rest = (uint32_t)(half & 0x7fff) << 13;
    if (rest >= 0x7c00U << 13)
        return tg_float_from_bits(sign | 0x7f800000 | rest);
    return tg_float_from_bits(sign | tg_bits_of_float(tg_float_from_bits(rest) * 0x1p112F));
}

TG_HELPER uint16_t tg_to_f16(float real) {
    uint32_t bits = tg_bits_of_float(real), sign = bits >> 16 & 0x8000, rest = bits & 0x7fffffff;
    if (rest >= 0x477ff000) /* 65520 and up, or NaN */
        return (uint16_t)(sign | (rest > 0x7f800000 ? 0x7e00 : 0x7c00));
    if (rest < 0x38800000) /* a subnormal: adding 0.5 rounds it to a multiple of 2^-24 */
        return (uint16_t)(sign | (tg_bits_of_float(tg_float_from_bits(rest) + 0.5F) & 0x7ff));
    return (uint16_t)(sign | (rest - 0x38000000 + 0xfff + (rest >> 13 & 1)) >> 13);
}

TG_HELPER uint16_t tg_to_bf16(float x) {
    uint32_t bits = tg_bits_of_float(x);
    return (uint16_t)(x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* Copies a tile that runs along its second index in memory, `step` apart along its first. */
#define TG_SIDE 64
#define TG_STAGE(stage, from, step, count, length)                                                 \
    for (int64_t line = 0; line < tg_min(TG_SIDE, count); line++)                                  \
    __builtin_memcpy((stage)[line], (from) + line * (step),                                        \
                     tg_min(TG_SIDE, length) * sizeof **(stage))
