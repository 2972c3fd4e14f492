/* npy.h: NumPy's .npy files, versions 1 to 3, in either byte order and either element order. */
#pragma once
#include "tensor/tensor.h"

Tensor *npy_read(Mapping *file, Diag *d);
