/* sliding.h: windows that slide over the last dims of a tensor, for convolution and pooling. */
#pragma once
#include "ir/ops/images.h"

typedef struct Sliding {
    int rank; /* how many dims it slides over */
    Size kernel[MAX_SPATIAL], stride[MAX_SPATIAL], padding[MAX_SPATIAL], dilation[MAX_SPATIAL];
    Size count[MAX_SPATIAL];    /* of windows */
    Size overhang[MAX_SPATIAL]; /* how far past the padding the last may reach */
} Sliding;

/* Reads a list with a number for each dim, or one for all. An absent or empty one is `otherwise`.
 */
void sliding_arg(const Call *c, const char *name, int rank, int64_t least, const Size *otherwise,
                 Size *numbers);
/* Reads stride, padding and dilation; the caller sets the kernel. */
void sliding_read(const Call *c, Sliding *s, const Size *default_stride);
/* With `rounds_up`, a last window may hang over the end, as long as it starts in the input. */
void sliding_count(const Call *c, Sliding *s, const Value *x, bool rounds_up);
Size sliding_reach(const Sliding *s, int dim); /* from a window's first element to its last */
/* The leading dims of x, then which window, then where in it. */
Value *sliding_windows(const Sliding *s, Value *x, Value *fill);
/* The transpose of that: adds each window back where it lies in planes of the given sizes. */
Value *sliding_fold(const Sliding *s, Value *windows, const Size *sizes);
int64_t sliding_overlap(const Sliding *s); /* the most windows that hold one element */
/* Swaps "which window" with "where in it", the two groups of dims at the end. */
Value *sliding_swap(const Sliding *s, Value *windows);
/* Where each window starts along a dim, the padding being below 0. Broadcasts against the result.
 */
Value *sliding_starts(const Sliding *s, Graph *graph, int dim);
