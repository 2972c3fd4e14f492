/* cell.h: between a Number and the reference's Cell. */
#pragma once
#include "ref/jobs/scalar.h"
#include "tensor/number.h"

static inline Cell cell_of(Number number) {
    return number.kind <= KIND_INT ? integer_cell(number.integer) : real_cell(number.re);
}

static inline Number cell_number(Cell cell, DType dtype) { /* of a real dtype */
    return dtype_is_integral(dtype) ? number_in_dtype(dtype, cell.integer)
                                    : number_float(cell.real);
}
