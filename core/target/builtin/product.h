/* product.h: a step that is a matrix product, as calls of a BLAS. */
#pragma once
#include "target/builtin/execute.h"
#include "tensor/blas.h"

/* So many products of one shape, each this many elements after the one before. */
typedef struct Batch {
    Gemm first;
    int count;
    int64_t a_step, b_step, result_step;
} Batch;

/* Is the running step one, with operands that a BLAS can take? Under a debugger its text runs. */
bool product_is_for_library(const Execution *x);
bool product_each(Execution *x, bool (*multiply)(Execution *x, const Batch *batch));
bool product_on_cpu(Execution *x, const Batch *batch);

/* cublas.c: the same on the GPU, in full precision. */
bool cublas_is_there(void); /* needs a current context */
bool cublas_multiply(Execution *x, const Batch *batch);
