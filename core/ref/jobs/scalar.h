/* scalar.h: what the rows of pointwise.def compute on one element. */
#pragma once
#include "ir/prim_id.h"
#include "ref/jobs/team.h"
#include "tensor/rounding.h"

/* An element in the reference's wide arithmetic; the dtype says which member. */
typedef union Cell {
    double real;
    int64_t integer;
} Cell;

IN_LOOPS Cell real_cell(double real) {
    Cell cell;
    cell.real = real;
    return cell;
}

IN_LOOPS Cell integer_cell(int64_t integer) {
    Cell cell;
    cell.integer = integer;
    return cell;
}

IN_LOOPS double nan_max(double a, double b) {
    return (a != a) | (b != b) ? NAN : b < a ? a : b;
}

IN_LOOPS double nan_min(double a, double b) {
    return (a != a) | (b != b) ? NAN : b > a ? a : b;
}

double scalar_real(Prim prim, double a, double b); /* a truth is 0 or 1 */
/* `dtype` is the operands'. Integers wrap to it; floats are not rounded to it. */
Cell scalar_apply(Prim prim, DType dtype, Cell a, Cell b);
Cell scalar_cast(DType from, DType to, Cell x); /* between real dtypes */
/* Where a reduction with this combiner starts. */
Cell scalar_identity(Prim combiner, DType dtype);

/* special.c */
double inverse_erf(double x);
double inverse_erfc(double x);

/* Orthogonal polynomials of a whole degree. One below 0 or above 65536 counts as 0. */
double hermite(double x, double degree); /* the physicists' H */
double laguerre(double x, double degree);
double legendre(double x, double degree);
