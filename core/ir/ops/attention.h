/* attention.h: what all forms of attention share. The last three dims of each tensor are heads,
 * positions and features. */
#pragma once
#include "ir/ops/layer.h"

/* The tensors are widened and have the same batch dims, heads included. */
typedef struct Attention {
    Value *query, *key, *value, *scale;
    Value *mask; /* is added to the scores; may be NULL */
    bool is_causal;
    int rows, columns; /* the last two dims */
} Attention;

typedef struct Attended {
    Value *output, *logsumexp;
} Attended;

/* From the arguments. With `shares_heads`, the key and the value may have fewer heads. */
Attention attention_of(const Call *c, bool shares_heads);
Value *attention_scores(const Attention *a);              /* scaled, with the mask added */
Value *without_future(const Attention *a, Value *scores); /* if it is causal */
/* A row that is masked out entirely gives zeros. */
Attended attend(const Call *c, const Attention *a);
Attended attend_to(const Call *c, const Attention *a, Value *all_scores, Value *seen_scores);
/* Adds up the gradients of the heads that shared one head of x, and likewise of the batch. */
Value *for_heads_of(const Call *c, Value *gradient, const Value *x);
Value *attention_exp(const Call *c, Value *x);
Value *laid_out_like(const Value *model, Value *x);

static inline Value *t_transposed(Value *x) {
    return t_transpose(x, x->rank - 2, x->rank - 1);
}
