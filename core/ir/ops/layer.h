/* layer.h: what the layers of neural networks share: norms, attention, embeddings and losses. */
#pragma once
#include "ir/define.h"

/* As tensor_named, but widened for arithmetic, after checking its shape. */
Value *tensor_of_shape(const Call *c, const char *name, const Shape *shape);

/* The dtype that the parameters of a norm share; some may be NULL. It is the input's, or f32 beside
 * an input in f16 or bf16. */
DType dtype_of_parameters(const Call *c, Value *const *parameters, int count);
/* The dtype of what a norm with OP_SAVES_STATISTICS saves, given that of its parameters. */
DType dtype_of_saved(const Call *c, DType of_parameters);
/* A saved statistic, widened. On a GPU, one that is f16 or bf16 here was never rounded. */
Value *t_saved(Value *statistic, const Shape *shape);
/* The mean of x as a norm gives it out: 0 for nothing, and open where it is infinite, since a
 * running mean turns to NaN after an infinity. */
Value *saved_mean(const Value *x, Value *mean);
/* (x - mean) * inverse * weight + bias, where the last two may be NULL. Kernels may do each step in
 * the dtype `of_steps`. */
Value *standardized(Value *x, Value *mean, Value *inverse, Value *weight, Value *bias,
                    DType of_steps);
/* For OP_OWN_ORDER: a row-major result, made channels-last if `input` looks so. */
Value *in_format_of(const Value *input, Value *result);

Value *t_filled(Graph *graph, DType dtype, const Shape *shape, double number);
Value *t_unspecified(Graph *graph, DType dtype, const Shape *shape); /* any contents will do */
Value *t_or_zero(Value *condition, Value *x);
/* A value that eager may reach through `count` roundings to `dtype`, in any order of its steps. */
Value *t_may_round_often(Value *x, DType dtype, int64_t count);
/* The same where only eager's own kernel does so, and a compiler works in f32. */
Value *t_eager_rounds(Value *x, DType dtype, int64_t count);
/* The terms of a sum that eager's own kernel may keep in `dtype`, with `count` terms to each total.
 * No partial sum exceeds the sum of their magnitudes, so the terms can answer for its rounding. */
Value *t_narrow_terms(Value *terms, DType dtype, Size count);
int64_t roundings_of_narrow_sum(Size count); /* what that allows each term */
/* A step that eager may round to the call's dtype. */
static inline Value *t_step(const Call *c, Value *x) {
    return t_may_round(x, c->dtype);
}

/* loss.c: the argument `reduction`, which every loss has. */
typedef enum { UNREDUCED, MEAN, SUM } LossReduction;

LossReduction loss_reduction(const Call *c);
Value *loss_total(Value *x);
Value *loss_reduced(const Call *c, Value *losses); /* before the last rounding */
/* What the gradient of each of `count` losses is multiplied by: 1, or for a mean 1 / count. */
Value *loss_share(const Call *c, const Value *like, Size count);
