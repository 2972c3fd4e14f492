/* reduction.h: the arguments that reductions have in common. */
#pragma once
#include "ir/define.h"

typedef struct Reduction {
    DimSet dims;
    bool keeps_dims;
    DType dtype; /* of the result */
} Reduction;

/* Reads the arguments named dim or dims, keepdim and dtype, wherever an overload has them. */
Reduction reduction_of(const Call *c, DType otherwise);
/* From a value that still has the reduced dims to the op's result. */
Value *reduction_finish(const Reduction *r, Value *reduced);
DType total_dtype(const Call *c); /* of a sum or product, unless one is asked for */
