/* cublas.h: matrix products on the GPU, in full precision. cuBLAS is opened on first need. */
#pragma once
#include "target/builtin/product.h"

bool cublas_is_there(void); /* needs a current context */
bool cublas_multiply(Execution *x, const Batch *batch);
