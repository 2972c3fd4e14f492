/* transformer.c: the fused layers that torch.nn's transformers call when they are not training. */
#include "ir/define.h"

#include <math.h>

/* The result is kept wide, since eager may or may not round it before the next step. */
static Value *linear(const Call *c, Value *x, Value *weight, Value *bias) {
    require(c, weight->rank == 2 && bias->rank == 1, "needs matrices and vectors of weights");
    Value *product = T_CALL(c, "linear", arg_value(x), arg_value(t_widen(weight)));
    return t_may_round(t_add(t_may_round(product, c->dtype), t_widen(bias)), c->dtype);
}

/* [batch, heads, length, width of a head], from one third of the packed weights. */
static Value *projected(const Call *c, Value *x, Size heads, int third) {
    Value *weight = tensor_named(c, "qkv_weight"), *bias = tensor_named(c, "qkv_bias");
    require(c, x->rank == 3 && weight->rank == 2 && bias->rank == 1, "needs a batch of sequences");
    Size width = x->shape[2], start = size_mul(width, size_of(third));
    require(c, heads.value > 0 && width.value % heads.value == 0,
            "the heads do not divide the width");
    Shape split = SHAPE(x->shape[0], x->shape[1], heads, size_floordiv(width, heads));
    Value *all = linear(c, x, t_narrow(weight, 0, start, width), t_narrow(bias, 0, start, width));
    return t_transpose(t_reshape(all, &split), 1, 2);
}

/* A mask is nonzero where attention is forbidden. Type 1 has a row for each sequence. */
static Value *masked(const Call *c, Value *scores) {
    Value *mask = tensor_named(c, "mask");
    int type = param_place(c, "mask_type");
    if (!mask)
        return scores;
    if (mask->rank == 2 && is_given(c, type) && int_arg(c, type) == 1)
        mask = t_unsqueeze(t_unsqueeze(mask, 1), 1);
    return t_where(t_expand_as(t_cast(mask, BOOL), scores), t_number(scores, -INFINITY), scores);
}

static Value *attend(const Call *c, Value *const sequences[3], Size heads, Value **weights) {
    Value *q = projected(c, sequences[0], heads, 0), *k = projected(c, sequences[1], heads, 1);
    Value *v = projected(c, sequences[2], heads, 2);
    q = t_may_round(t_div(q, t_sqrt(t_size(q, q->shape[3]))), c->dtype);
    Value *scores = masked(c, t_may_round(t_matmul(q, t_transpose(k, 2, 3)), c->dtype));
    *weights = t_may_round(T_CALL(c, "softmax", arg_value(scores), arg_int(-1)), c->dtype);
    Shape shape = value_shape(sequences[0]);
    Value *mixed = t_transpose(t_may_round(t_matmul(*weights, v), c->dtype), 1, 2);
    return linear(c, t_reshape(mixed, &shape), tensor_named(c, "proj_weight"),
                  tensor_named(c, "proj_bias"));
}

static Value *multi_head_attention(const Call *c) {
    Value *sequences[] = {t_widen(c->x[0]), t_widen(c->x[1]), t_widen(c->x[2])}, *weights;
    yield(c, t_cast(attend(c, sequences, c->arg[4].size, &weights), c->dtype));
    if (!arg_named(c, "need_weights").flag)
        return NULL;
    if (arg_named(c, "average_attn_weights").flag)
        weights = t_squeeze(t_mean(weights, 2), 2);
    return t_cast(weights, c->dtype);
}

/* `first` names the weight, and the bias follows it. */
static Value *normalized(const Call *c, Value *x, const char *first) {
    int place = param_place(c, first);
    Value *normal = T_CALL(c, "layer_norm", arg_value(x), arg_list(&c->arg[1], 1),
                           arg_value(t_widen(c->x[place])), arg_value(t_widen(c->x[place + 1])),
                           arg_named(c, "eps"));
    return t_may_round(normal, c->dtype);
}

static Value *feed_forward(const Call *c, Value *x) {
    int place = param_place(c, "ffn_weight_1");
    const char *activation = arg_named(c, "use_gelu").flag ? "gelu" : "relu";
    Value *hidden = T_CALL(c, activation, arg_value(linear(c, x, c->x[place], c->x[place + 1])));
    return linear(c, t_may_round(hidden, c->dtype), c->x[place + 2], c->x[place + 3]);
}

static Value *encoder_layer(const Call *c) {
    bool norms_first = arg_named(c, "norm_first").flag;
    Value *x = t_widen(c->x[0]), *weights;
    Value *seen = norms_first ? normalized(c, x, "norm_weight_1") : x;
    Value *attended = attend(c, (Value *[]){seen, seen, seen}, c->arg[2].size, &weights);
    x = t_may_round(t_add(x, attended), c->dtype);
    seen = normalized(c, x, norms_first ? "norm_weight_2" : "norm_weight_1");
    x = t_may_round(t_add(norms_first ? x : seen, feed_forward(c, seen)), c->dtype);
    return t_cast(norms_first ? x : normalized(c, x, "norm_weight_2"), c->dtype);
}

#define PROJECTIONS "Tensor qkv_weight, Tensor qkv_bias, Tensor proj_weight, Tensor proj_bias, "

const OpRow transformer_ops[] = {
    {"_native_multi_head_attention(Tensor query, Tensor key, Tensor value, int embed_dim, "
     "int num_head, " PROJECTIONS "Tensor? mask=none, bool need_weights=true, "
     "bool average_attn_weights=true, int? mask_type=none)",
     multi_head_attention, OP_FLOATS_ONLY | OP_MASKS_RESULTS},
    {"_transformer_encoder_layer_fwd(Tensor src, int embed_dim, int num_heads, " PROJECTIONS
     "bool use_gelu, bool norm_first, float eps, Tensor norm_weight_1, Tensor norm_bias_1, "
     "Tensor norm_weight_2, Tensor norm_bias_2, Tensor ffn_weight_1, Tensor ffn_bias_1, "
     "Tensor ffn_weight_2, Tensor ffn_bias_2, Tensor? mask=none, int? mask_type=none)",
     encoder_layer, OP_FLOATS_ONLY},
    {0},
};
