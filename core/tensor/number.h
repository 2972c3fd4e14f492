/* number.h: one element, outside any tensor: conversion, rounding, and text. */
#pragma once
#include "base/text.h"
#include "tensor/rounding.h"

typedef struct Number {
    Kind kind;
    int64_t integer; /* of a bool or an int; the bits of one that only a u64 holds */
    double re, im;   /* re is also set for a bool or an int */
} Number;

static inline Number number_bool(bool flag) {
    return (Number){KIND_BOOL, flag, flag, 0};
}
static inline Number number_int(int64_t integer) {
    return (Number){KIND_INT, integer, (double)integer, 0};
}
static inline Number number_in_dtype(DType integral, int64_t integer) {
    return (Number){dtype_kind(integral), integer, integer_as_real(integral, integer), 0};
}
static inline bool number_needs_u64(Number number) {
    return number.integer < 0 && number.re > 0;
}
static inline Number number_float(double real) {
    return (Number){KIND_FLOAT, 0, real, 0};
}
static inline Number number_complex(double re, double im) {
    return (Number){KIND_COMPLEX, 0, re, im};
}

/* As PyTorch converts on x86-64, also where C leaves a float's conversion to an integer open. */
Number number_cast(Number number, DType dtype);
bool number_same_bits(Number a, Number b); /* but every NaN equals every other */

Number number_load(DType dtype, const void *element);
void number_store(DType dtype, void *element, Number number); /* casts first */

/* The shortest decimal that reads back exactly in that dtype, always with a point or exponent. */
void real_print(Text *out, double real, DType dtype);
void number_print(Text *out, Number number, DType dtype); /* as a .tg literal */
