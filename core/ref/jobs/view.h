/* view.h: how a job finds the elements of an array, and moves blocks of them. */
#pragma once
#include "ref/jobs/bound.h"
#include "tensor/layout.h"

/* The indices that a job runs over, in row-major order. */
typedef struct Space {
    int rank;
    int64_t shape[MAX_RANK], count;
} Space;

/* An array over some Space. Its addresses are those of the device that runs the job. */
typedef struct View {
    char *values;   /* NULL for an array whose elements are their own places */
    double *bounds; /* NULL when all are 0 */
    DType format;   /* a real dtype */
    int64_t offset, strides[MAX_RANK];
} View;

/* One thread's share of a block. */
typedef struct Block {
    Cell values[OWN];
    double bounds[OWN];
} Block;

/* These move an integer's bits as a double too, which a compiler can do in vectors. */
IN_LOOPS Estimate block_get(const Block *block, int i) {
    return MAKE(Estimate){{block->values[i].real}, block->bounds[i]};
}

IN_LOOPS void block_set(Block *block, int i, Estimate x) {
    block->values[i].real = x.value.real;
    block->bounds[i] = x.bound;
}

/* How far the element with this row-major number lies from the first. */
int64_t space_offset(const Space *space, const int64_t *strides, int64_t number);

/* `start` is added to the view's offset. */
void view_load(const Space *space, const View *view, int64_t start, Share share, Block *block);
/* The format must hold each value exactly. */
void view_store(const Space *space, const View *view, Share share, const Block *block);
Estimate view_get(const View *view, int64_t place);
void view_set(const View *view, int64_t place, Estimate x);
