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

/* Its size, as if the exponent had no upper limit. An addition drops the bits that lie below an ulp
 * of the other term. */
static inline double rounded_size(DType dtype, double real) {
    double size = fabs(real), shift = float_ulp(dtype, size < 0x1p200 ? size : 0) * 0x1p52;
    return (size + shift) - shift;
}

static inline double round_to_half(DType dtype, double real) {
    double size = rounded_size(dtype, real);
    return copysign(size > dtypes[dtype].largest ? INFINITY : size, real);
}

/* A dtype without NaN takes its largest number for one. */
static inline double round_to_minifloat(DType dtype, double real) {
    double size = rounded_size(dtype, real), largest = dtypes[dtype].largest;
    double least = dtype_has(dtype, NO_ZERO) ? two_to_the(dtypes[dtype].min_exponent) : 0;
    double overflow = dtype_has(dtype, SATURATES)     ? largest
                      : dtype_has(dtype, NO_INFINITY) ? NAN
                                                      : INFINITY;
    if (real != real)
        return dtype_has(dtype, NO_NAN) ? largest : real;
    size = size > largest ? overflow : size < least ? least : size;
    bool drops_sign = dtype_has(dtype, NO_SIGN) || (size == 0 && dtype_has(dtype, NO_MINUS_ZERO));
    return drops_sign ? size : copysign(size, real);
}

/* To nearest, ties to even. */
static inline double round_to(DType dtype, double real) {
    return dtype_is_half(dtype)        ? round_to_half(dtype, real)
           : dtype_part(dtype) == F32  ? (float)real
           : dtype_is_minifloat(dtype) ? round_to_minifloat(dtype, real)
                                       : real;
}

/* PyTorch reaches the narrow floats through f32, so it rounds twice. */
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

/* An integer of any dtype is held in an int64_t. That of a u64 has its bits, and may look negative.
 */
static inline double integer_as_real(DType dtype, int64_t integer) {
    return dtype == U64 ? (double)(uint64_t)integer : (double)integer;
}

static inline bool integer_is_less(DType dtype, int64_t a, int64_t b) {
    return dtype == U64 ? (uint64_t)a < (uint64_t)b : a < b;
}

static inline int64_t largest_integer(DType dtype) {
    return wrap_to(dtype, ~dtypes[dtype].min);
}

/* It is rounded once on its way to f32 or f64. */
static inline double convert_integer(DType from, DType to, int64_t integer) {
    return dtype_part(to) == F64
               ? integer_as_real(from, integer)
               : round_to(to, from == U64 ? (float)(uint64_t)integer : (float)integer);
}

/* The signed integer through which PyTorch converts a float. Into u8, it wraps on purpose. */
static inline DType truncation_dtype(DType dtype) {
    return dtype == U8 || dtypes[dtype].max > INT32_MAX ? I64 : I32;
}

/* An x86-64 processor's conversion gives its most negative integer for what does not fit. */
static inline int64_t truncate_to(DType dtype, double real) {
    int64_t least = dtypes[truncation_dtype(dtype)].min;
    double whole = trunc(real);
    if (dtype == U64 && whole >= 0x1p63)
        return whole < 0x1p64 ? (int64_t)(uint64_t)whole : 0;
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

static inline unsigned float_sign_bit(DType narrow) { /* 0 if it has none */
    return dtype_has(narrow, NO_SIGN) ? 0 : 1U << (dtypes[narrow].bits - 1);
}

/* Without a zero, the codes start at the smallest normal number. */
static inline unsigned missing_codes(DType dtype) {
    return dtype_has(dtype, NO_ZERO) ? 1U << (dtypes[dtype].precision - 1) : 0;
}

/* As with the halves, an f64 has the same bits once it is scaled. */
static inline double minifloat_decode(DType dtype, unsigned bits) {
    unsigned sign = float_sign_bit(dtype), code = bits & (sign - 1);
    int shift = 53 - dtypes[dtype].precision;
    double size =
        real_of_bits((uint64_t)(code + missing_codes(dtype)) << shift) / half_scale(dtype);
    if (size > dtypes[dtype].largest)
        size = dtype_has(dtype, NO_INFINITY) || bits_of_real(size) << 12 ? NAN : INFINITY;
    if (bits == sign && dtype_has(dtype, NO_MINUS_ZERO))
        return NAN;
    return bits & sign ? -size : size;
}

/* `real` is already one of the dtype's numbers. */
static inline uint8_t minifloat_encode(DType dtype, double real) {
    unsigned sign = float_sign_bit(dtype);
    double size = fabs(real) * half_scale(dtype);
    unsigned code = (unsigned)(bits_of_real(size) >> (53 - dtypes[dtype].precision));
    code = real == real                      ? code - missing_codes(dtype)
           : dtype_has(dtype, NO_MINUS_ZERO) ? sign
                                             : sign - 1;
    return (uint8_t)((real == real ? code & (sign - 1) : code) |
                     (bits_of_real(real) >> 63 ? sign : 0));
}
