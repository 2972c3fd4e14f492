#include "tensor/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double real_in(DType part, Number number) {
    DType from = number_needs_u64(number) ? U64 : I64;
    return number.kind <= KIND_INT ? convert_integer(from, part, number.integer)
                                   : convert_to(part, number.re);
}

Number number_cast(Number number, DType dtype) {
    switch (dtype_kind(dtype)) {
    case KIND_BOOL:
        return number_bool(number.re != 0 || number.im != 0);
    case KIND_INT:
        return number_in_dtype(dtype, number.kind <= KIND_INT ? wrap_to(dtype, number.integer)
                                                              : truncate_to(dtype, number.re));
    case KIND_FLOAT:
        return number_float(real_in(dtype, number));
    default:
        return number_complex(real_in(dtype_part(dtype), number), round_to(dtype, number.im));
    }
}

static bool same_real(double a, double b) {
    return (isnan(a) && isnan(b)) || (a == b && !signbit(a) == !signbit(b));
}

bool number_same_bits(Number a, Number b) {
    return a.kind == b.kind && a.integer == b.integer && same_real(a.re, b.re) &&
           same_real(a.im, b.im);
}

/* Elements in a mapped file need not be aligned, so they pass through this. */
typedef union Element {
    uint8_t byte;
    uint16_t half;
    int64_t i64; /* little-endian: the low bytes come first */
    float f32[2];
    double f64[2];
} Element;

Number number_load(DType dtype, const void *element) {
    Element e = {.f64 = {0, 0}};
    memcpy(&e, element, (size_t)dtypes[dtype].bytes);
    if (dtype_is_integral(dtype))
        return number_in_dtype(dtype, wrap_to(dtype, e.i64));
    if (dtype_is_narrow_float(dtype))
        return number_float(dtype_is_half(dtype) ? half_decode(dtype, e.half)
                                                 : minifloat_decode(dtype, e.byte));
    return dtype_part(dtype) == F32 ? (Number){dtype_kind(dtype), 0, e.f32[0], e.f32[1]}
                                    : (Number){dtype_kind(dtype), 0, e.f64[0], e.f64[1]};
}

void number_store(DType dtype, void *element, Number number) {
    number = number_cast(number, dtype);
    Element e;
    if (dtype_is_integral(dtype))
        e = (Element){.i64 = number.integer};
    else if (dtype_is_minifloat(dtype))
        e = (Element){.byte = minifloat_encode(dtype, number.re)};
    else if (dtype_is_half(dtype))
        e = (Element){.half = half_encode(dtype, number.re)};
    else if (dtype_part(dtype) == F32)
        e = (Element){.f32 = {(float)number.re, (float)number.im}};
    else
        e = (Element){.f64 = {number.re, number.im}};
    memcpy(element, &e, (size_t)dtypes[dtype].bytes);
}

/* Both as a .tg literal, which is a double first, and as a C constant of that type. */
static bool reads_back(const char *decimal, double real, DType part) {
    if (real_in(part, number_float(strtod(decimal, NULL))) != real)
        return false;
    return part != F32 || strtof(decimal, NULL) == real;
}

void real_print(Text *out, double real, DType dtype) {
    if (!isfinite(real)) {
        text_puts(out, isnan(real) ? "nan" : real < 0 ? "-inf" : "inf");
        return;
    }
    DType part = dtype_is_minifloat(dtype) ? F32 : dtype_part(dtype); /* 448 is not 500 */
    char decimal[40];
    int digits = 0;
    do
        snprintf(decimal, sizeof decimal, "%.*e", digits++, real);
    while (digits < 17 && !reads_back(decimal, real, part));
    int exponent = (int)strtol(strchr(decimal, 'e') + 1, NULL, 10);
    if (exponent < -4 || exponent >= 16) {
        text_puts(out, decimal);
        return;
    }
    int decimals = digits - 1 - exponent;
    text_printf(out, "%.*f", decimals > 0 ? decimals : 1, real);
}

static void complex_print(Text *out, Number number, DType dtype) {
    bool is_plain = isfinite(number.re) && isfinite(number.im) &&
                    !(number.re == 0 && signbit(number.re)) &&
                    !(number.im == 0 && signbit(number.im));
    text_puts(out, is_plain ? "" : "complex(");
    real_print(out, number.re, dtype);
    text_puts(out, !is_plain ? ", " : number.im >= 0 ? "+" : "");
    real_print(out, number.im, dtype);
    text_puts(out, is_plain ? "j" : ")");
}

void number_print(Text *out, Number number, DType dtype) {
    if (number.kind == KIND_BOOL)
        text_puts(out, number.integer ? "true" : "false");
    else if (number_needs_u64(number))
        text_printf(out, "%" PRIu64, (uint64_t)number.integer);
    else if (number.kind == KIND_INT)
        text_printf(out, "%" PRId64, number.integer);
    else if (number.kind == KIND_FLOAT)
        real_print(out, number.re, dtype);
    else
        complex_print(out, number, dtype);
}
