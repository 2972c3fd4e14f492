/* bits.h: between the numbers of a real dtype and their bits, which are held in an i64. */
#pragma once
#include "ir/define.h"

Value *t_bits_of(Value *x); /* those of a NaN are open */
Value *t_from_bits(Value *bits, DType dtype);
/* Each word as `count` fields of `width` bits, the lowest first, along a new last dim. */
Value *t_split_fields(Value *words, int count, int width);
Value *t_join_fields(Value *fields, int width); /* the inverse */
Value *t_merge_last_dims(Value *x);             /* the last two */
