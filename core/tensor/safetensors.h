/* safetensors.h: files of named tensors. Tensors that are read stay mapped, not copied. */
#pragma once
#include "tensor/tensor.h"

#define SAFETENSORS_METADATA "__metadata__" /* a key that no tensor may have */

typedef struct Safetensors Safetensors;

Safetensors *safetensors_open(Mapping *file, Diag *d); /* takes its own reference to the file */
Tensor *safetensors_get(const Safetensors *archive, const char *key, Diag *d);
void safetensors_close(Safetensors *archive); /* accepts NULL; its tensors stay valid */

typedef struct NamedTensor {
    const char *key;
    const Tensor *tensor;
} NamedTensor;

bool safetensors_write(const char *path, const NamedTensor *tensors, int count, Diag *d);
