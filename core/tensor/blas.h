/* blas.h: matrix products by OpenBLAS, which is opened on first need. It runs on the caller's
 * thread alone: its own would spin on a busy machine. */
#pragma once
#include "tensor/dtype.h"

/* Row-major, unless it is transposed. */
typedef struct Factor {
    const char *first;
    int step; /* from one row to the next; or column, if it is transposed */
    bool is_transposed;
} Factor;

typedef struct Gemm {
    DType dtype; /* of the factors */
    int rows, columns, inner;
    Factor a, b;
    char *result;
    int result_step;
    bool adds; /* to what the result holds */
} Gemm;

bool blas_is_there(void);             /* call this before any threads do */
void blas_multiply(const Gemm *gemm); /* f32 or f64 */
