/* pointwise.h: more words in the manner of build.h, for the definitions of mathematical functions.
 * They take real floats, unless they say otherwise. */
#pragma once
#include "ir/build.h"

Value *t_is_inf(Value *x);     /* of any dtype */
Value *t_is_finite(Value *x);  /* of any dtype */
Value *t_is_whole(Value *x);   /* the infinities are */
Value *t_is_odd(Value *whole); /* the infinities are not */
Value *t_sign_bit(Value *x);   /* set in -0 too */
Value *t_copysign(Value *magnitude, Value *sign);
Value *t_negate_where(Value *condition, Value *x);
Value *t_number_where(Value *condition, double number, Value *otherwise); /* of any dtype */
/* The polynomial in x with these coefficients, the constant one first. */
Value *t_polynomial(Value *x, const double *coefficients, int count);
/* As t_may_err, in ulps of `scale`, which is not negative: for results near a function's zero.
 * x may be complex. */
Value *t_may_err_by(Value *x, Value *scale, double ulps);

/* A sum of many terms for each element: the elements, broadcast to `shape`, become a column that
 * meets a vector of terms, and the sums of that matrix get the shape back. Of any dtype. */
Value *t_as_column(Value *x, const Shape *shape);
Value *t_sum_of_rows(Value *matrix, const Shape *shape);
