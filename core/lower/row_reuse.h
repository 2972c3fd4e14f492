/* row_reuse.h: a row's later loops can recall what an earlier one computed, in place of repeating
 * it. */
#pragma once
#include "lower/program.h"

/* Gives the number of values that would be kept; with `apply`, makes the change. Unless
 * `keeps_loads`, only calls of libm are worth it. */
int keep_across_loops(Kernel *kernel, bool keeps_loads, bool apply);
