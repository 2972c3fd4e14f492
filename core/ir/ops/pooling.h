/* pooling.h: what all kinds of max pooling share. */
#pragma once
#include "ir/ops/images.h"

typedef struct Largest {
    Value *value, *place;
} Largest;

/* The last dim runs over a window; `places` broadcasts to the values, and rises along it. */
Largest largest_in_windows(Value *values, Value *places);
/* For a call (grad_output, self, ..., indices) whose variant is the number of spatial dims. At most
 * `overlap` windows share an element. */
Value *largest_backward(const Call *c, const Size *counts, int64_t overlap);
void require_indices_of(const Call *c, const Value *indices, const Value *values);
