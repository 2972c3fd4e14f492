/* scalar.h: what the rows of pointwise.def compute on one element. */
#pragma once
#include "ir/prim.h"

/* An element in the reference's wide arithmetic; the dtype says which member. */
typedef union Cell {
    double real;
    int64_t integer;
} Cell;

static inline Cell cell_of(Number number) {
    return number.kind <= KIND_INT ? (Cell){.integer = number.integer} : (Cell){.real = number.re};
}
static inline Number cell_number(Cell cell, DType dtype) { /* of a real dtype */
    return dtype == BOOL              ? number_bool(cell.integer)
           : dtype_is_integral(dtype) ? number_int(cell.integer)
                                      : number_float(cell.real);
}

typedef double RealFunction(double a, double b);

RealFunction *scalar_real_function(Prim prim); /* a truth is 0 or 1 */
/* `dtype` is the operands'. Integers wrap to it; floats are not rounded to it. */
Cell scalar_apply(Prim prim, DType dtype, Cell a, Cell b);
/* Where a reduction with this combiner starts. */
Cell scalar_identity(Prim combiner, DType dtype);

/* special.c */
double inverse_erf(double x);
double inverse_erfc(double x);

/* Orthogonal polynomials of a whole degree. One below 0 or above 65536 counts as 0. */
double hermite(double x, double degree); /* the physicists' H */
double laguerre(double x, double degree);
double legendre(double x, double degree);
