/* shape.h: lists of sizes by value, for working out a result's shape and strides. */
#pragma once
#include "ir/guard.h"
#include "tensor/layout.h"

typedef struct Shape {
    int rank;
    Size dim[MAX_RANK];
} Shape;

/* A permutation of dims, from the one that moves slowest in memory to the fastest. */
typedef struct DimOrder {
    int dim[MAX_RANK];
} DimOrder;

typedef unsigned DimSet; /* bit d stands for dim d */

static inline bool dims_have(DimSet dims, int dim) {
    return dims >> dim & 1;
}
static inline DimSet dims_below(int rank) {
    return (1U << rank) - 1;
}

Shape shape_from(const Size *dims, int rank);
#define SHAPE(...) shape_from((const Size[]){__VA_ARGS__}, COUNT_OF(((const Size[]){__VA_ARGS__})))
Size shape_count(const Shape *shape);
Size shape_count_in(const Shape *shape, DimSet dims);
bool shape_equal(const Shape *a, const Shape *b); /* in present values */
bool shape_same(const Shape *a, const Shape *b);  /* for every value of the symbols */
Shape shape_without(const Shape *shape, DimSet dims);
Shape shape_with_ones(const Shape *shape, DimSet dims);
/* PyTorch's broadcasting. False when they do not fit. */
bool shape_broadcast(const Shape *a, const Shape *b, Shape *both);
void shape_values(const Shape *shape, int64_t *values);
void shape_print(Text *out, const Shape *shape);

DimOrder order_row_major(void);
DimOrder order_channels_last(int rank); /* dim 1 moves fastest */
Shape strides_dense(const Shape *shape, const DimOrder *order);
/* The order in which PyTorch lays out an elementwise result, given each operand's strides as
 * broadcast to `shape`. */
DimOrder order_following(const Shape *shape, const Layout *operands, int count);
/* Strides under which the same memory has `wanted` as its shape. False when there are none. */
bool strides_for_view(const Shape *shape, const Size *strides, const Shape *wanted, Shape *found);
