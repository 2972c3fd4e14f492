/* pattern.h: what the wrong elements of a tensor have in common. */
#pragma once
#include "tensor/tensor.h"

/* Such as "the last 3 of each row; each is NaN". Writes nothing where it sees no pattern.
 * `is_wrong` has a flag for each element, and at least one is set. */
void pattern_describe(Text *out, const Tensor *got, const Tensor *expected, const bool *is_wrong);
