/* rounding.h: a real or an integer in a narrower dtype. The functions on floats have no branch that
 * depends on the number, so loops over them become vector code. */
#pragma once
#include "tensor/dtype.h"
#include <math.h>
#include <string.h>

static inline uint64_t bits_of_real(double real) {
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static inline double real_of_bits(uint64_t bits) {
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static inline double two_to_the(int exponent) { /* of a normal f64 */
    return real_of_bits((uint64_t)(exponent + 1023) << 52);
}

/* The spacing of a float dtype's numbers there. */
static inline double float_ulp(DType dtype, double real) {
    double binade = real_of_bits(bits_of_real(real) & bits_of_real(INFINITY));
    double least = two_to_the(dtypes[dtype].min_exponent);
    return (((binade > least) & (binade <= DBL_MAX)) ? binade : least) *
           two_to_the(1 - dtypes[dtype].precision);
}

static inline double ulp_of(DType dtype, double real) {
    return dtype_is_integral(dtype) ? 1 : float_ulp(dtype, real);
}

/* An addition drops the bits that lie below an ulp of the other term. */
static inline double round_to_half(DType dtype, double real) {
    double size = fabs(real), shift = float_ulp(dtype, size < 0x1p200 ? size : 0) * 0x1p52;
    double rounded = (size + shift) - shift;
    return copysign(rounded > dtypes[dtype].largest ? INFINITY : rounded, real);
}

/* To nearest, ties to even. */
static inline double round_to(DType dtype, double real) {
    return dtype_is_half(dtype)       ? round_to_half(dtype, real)
           : dtype_part(dtype) == F32 ? (float)real
                                      : real;
}

/* PyTorch reaches the half types through f32, so it rounds twice. */
static inline double convert_to(DType dtype, double real) {
    return dtype_part(dtype) == F64 ? real : round_to(dtype, (float)real);
}

/* Two's complement; a bool is `!= 0`. */
static inline int64_t wrap_to(DType dtype, int64_t integer) {
    if (dtype == BOOL)
        return integer != 0;
    int unused = dtype_is_integral(dtype) ? 64 - 8 * dtypes[dtype].bytes : 0;
    uint64_t raised = (uint64_t)integer << unused;
    return dtypes[dtype].min < 0 ? (int64_t)raised >> unused : (int64_t)(raised >> unused);
}

/* An x86-64 processor's conversion gives its most negative integer for what does not fit. */
static inline int64_t truncate_to(DType dtype, double real) {
    int64_t least = dtypes[dtype == I64 || dtype == U8 ? I64 : I32].min;
    double whole = trunc(real);
    bool fits = whole >= (double)least && whole < -(double)least;
    return wrap_to(dtype, fits ? (int64_t)whole : least);
}

/* The bits of a half, moved to their places in an f64, are its value times this. */
static inline double half_scale(DType dtype) {
    return two_to_the(-1022 - dtypes[dtype].min_exponent);
}

static inline double half_decode(DType dtype, uint16_t bits) {
    uint64_t size = (uint64_t)(bits & 0x7fff) << (53 - dtypes[dtype].precision);
    double finite = real_of_bits(size) / half_scale(dtype);
    double other = real_of_bits(size | bits_of_real(INFINITY));
    uint64_t sign = (uint64_t)(bits & 0x8000) << 48;
    return real_of_bits(bits_of_real(finite > dtypes[dtype].largest ? other : finite) | sign);
}

/* `real` is already one of the dtype's numbers. */
static inline uint16_t half_encode(DType dtype, double real) {
    double size = real == real ? fabs(real) * half_scale(dtype) : NAN;
    uint64_t bits = bits_of_real(size) >> (53 - dtypes[dtype].precision) & 0x7fff;
    return (uint16_t)(bits | (bits_of_real(real) >> 48 & 0x8000));
}
