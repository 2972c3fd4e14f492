/* elements.h: the instructions that compute one element of a value, inlining what is not in memory.
 */
#pragma once
#include "lower/nest_builder.h"

/* `point` has `rank` dims, and `value` broadcasts to it. `part` picks one part of a complex. */
Instr *element_of(NestBuilder *b, const Value *value, const Point *point, int rank, int part);
/* Of a root, as its own node computes it. */
Instr *element_computed(NestBuilder *b, const Value *root, Index address, int part);
/* Makes `instr` the value of a reduction everywhere in this row. */
void element_set_row_value(NestBuilder *b, const Value *root, Instr *instr);
/* The checked point that the index operands of a gather or scatter give at `point`. */
Point element_indices(NestBuilder *b, const Node *node, const Point *point, int rank);

Index buffer_address(NestBuilder *b, const Value *root, Index address, int part);
Instr *add_constant(NestBuilder *b, Number number, DType dtype);
Instr *add_index(NestBuilder *b, Index index);
Instr *add_apply(NestBuilder *b, Prim prim, Instr *x, Instr *y);
Instr *add_cast(NestBuilder *b, Instr *x, DType dtype);
Instr *add_select(NestBuilder *b, Instr *condition, Instr *x, Instr *y);
