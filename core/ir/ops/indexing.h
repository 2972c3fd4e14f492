/* indexing.h: from the index arguments of an op to the indices of a gather or a scatter. */
#pragma once
#include "ir/define.h"

/* Indices for all dims of a tensor. The `picked` ones are given; the others run over their dims. */
typedef struct Indexing {
    Value *index[MAX_RANK];
    Shape shape; /* of what they select */
    DimSet picked;
    DimSet from_picks; /* the dims of that shape which the picks make */
} Indexing;

Value *as_index(const Call *c, Value *index);                 /* in i64 */
Value *wrapped_index(const Call *c, Value *index, Size size); /* negatives count from the end */
bool is_mask(const Value *index);
Value *with_a_dim(Value *x);                           /* rank 0 becomes rank 1 */
Value *shaped_like_self(const Call *c, Value *result); /* and back */
/* Adds dims of size 1 at the end, so that `x` broadcasts against that many more dims. */
/* The coordinates of places in row-major order, one tensor for each dim of `shape`. */
void unravel(Value *places, const Shape *shape, Value **coordinates);

Indexing along_dim(const Call *c, const Value *x, int dim, Value *index);
Indexing along_dim_arg(const Call *c, const Value *x); /* of (self, dim, index) */
/* gather's and scatter's indexing: `index` picks in one dim, and its own position in the others. */
Indexing at_own_positions(const Call *c, const Value *x, int dim, Value *index);
/* The indices of self[list], where a mask stands for as many dims as it has. */
Indexing by_list(const Call *c, Arg list);
/* A list of integer indices, each brought into the range of its dim. */
Arg clamped_list(const Call *c, Arg list);
