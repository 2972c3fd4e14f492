/* draw.h: random numbers for an op with a `seed`. Element i of a draw is a hash of the seed and i,
 * made of integer primitives, so every built-in target gets the same. They are not PyTorch's.
 * An op that needs several numbers for an element takes them from several streams. */
#pragma once
#include "ir/define.h"

Value *draw_bits(const Call *c, const Shape *shape, int stream);              /* i64 */
Value *draw_integers(const Call *c, const Shape *shape, Size low, Size high); /* below high */
/* In [0, 1), with no more bits than `dtype` holds; given in its arithmetic. */
Value *draw_uniform(const Call *c, const Shape *shape, DType dtype, int stream);
/* These are f64 or c128, so that the libraries' errors seldom reach a narrower result. */
Value *draw_exponential(const Call *c, const Shape *shape, int stream); /* above 0 */
Value *draw_normal(const Call *c, const Shape *shape, DType dtype);
