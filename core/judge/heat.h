/* heat.h: a tensor shrunk to a grid that can be drawn. */
#pragma once
#include "tensor/tensor.h"

/* The last dim gives the columns, and all others the rows. A cell stands for a block of elements
 * and holds the largest of them in size, or a NaN, so that a lone bad element stays in view. */
typedef struct Heat {
    int rows, columns;
    int64_t block_rows, block_columns;
    double *cells; /* a complex number gives its magnitude */
} Heat;

Heat heat_of(const Tensor *tensor, int most_rows, int most_columns, Arena *arena);
/* How far apart two tensors of one type are, as a new f64 one; with `bounds`, in units of those. */
Tensor *tensor_errors(const Tensor *got, const Tensor *expected, const Tensor *bounds, Diag *d);
