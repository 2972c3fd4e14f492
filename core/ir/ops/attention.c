/* attention.c: scaled dot-product attention. */
#include "ir/ops/attention.h"

#include <math.h>

/* Under grouped-query attention, each head of x serves several neighbouring heads of the query. */
static Value *with_heads_of(const Call *c, Value *x, const Value *query) {
    require(c, x->rank >= 3 && query->rank >= 3, "needs a dim of heads");
    int dim = x->rank - 3;
    Size own = x->shape[dim], heads = query->shape[query->rank - 3];
    if (size_equal(own, heads))
        return x;
    require(c, own.value > 0 && heads.value % own.value == 0,
            "the heads of the key and the value must divide those of the query");
    Value *split = t_unsqueeze(x, dim + 1);
    Shape repeated = value_shape(split), joined = value_shape(x);
    repeated.dim[dim + 1] = size_floordiv(heads, own);
    joined.dim[dim] = heads;
    return t_reshape(t_expand(split, &repeated), &joined);
}

static void broadcast_batches(const Call *c, Value **tensors[3]) {
    Shape batch = {0};
    for (int i = 0; i < 3; i++) {
        Shape own = shape_from((*tensors[i])->shape, (*tensors[i])->rank - 2);
        require(c, shape_broadcast(&batch, &own, &batch),
                "the batches of the query, the key and the value do not broadcast");
    }
    for (int i = 0; i < 3; i++) {
        Value *x = *tensors[i];
        Shape shape = batch;
        shape.dim[shape.rank++] = x->shape[x->rank - 2];
        shape.dim[shape.rank++] = x->shape[x->rank - 1];
        *tensors[i] = t_expand(x, &shape);
    }
}

static Value *additive_mask(const Call *c, const Value *like) {
    Value *mask = tensor_named(c, param_place(c, "attn_mask") < 0 ? "attn_bias" : "attn_mask");
    if (!mask)
        return NULL;
    if (mask->dtype == BOOL)
        return t_where(mask, t_number(like, 0), t_number(like, -INFINITY));
    require(c, mask->dtype == F32 || mask->dtype == c->dtype,
            "the mask must be bool, f32 or of the query's dtype");
    return t_cast(mask, like->dtype);
}

Attention attention_of(const Call *c, bool shares_heads) {
    if (!arg_is(arg_named_or(c, "dropout_p", arg_int(0)), 0))
        graph_unsupported(c->graph, "tgdb lacks attention with dropout");
    Value *const *given = &c->x[param_place(c, "query")];
    for (int i = 0; i < 3; i++) {
        require(c, given[i]->rank >= 2, "needs positions and features, got %s",
                value_type_text(given[i]));
        require_same_dtypes(c, c->x[0], given[i]);
    }
    Attention a = {t_widen(given[0]), t_widen(given[1]), t_widen(given[2])};
    if (shares_heads) {
        a.key = with_heads_of(c, a.key, a.query);
        a.value = with_heads_of(c, a.value, a.query);
    }
    broadcast_batches(c, (Value * *[]){&a.query, &a.key, &a.value});
    a.rows = a.query->rank - 2;
    a.columns = a.rows + 1;
    int scale = param_place(c, "scale");
    a.scale = is_given(c, scale) ? scalar_arg(c, scale)
                                 : t_reciprocal(t_sqrt(t_size(a.query, a.query->shape[a.columns])));
    a.mask = additive_mask(c, a.query);
    a.is_causal = arg_named_or(c, "is_causal", arg_bool(false)).flag;
    return a;
}

Value *attention_scores(const Attention *a) {
    Value *scores = t_matmul(a->query, t_transposed(a->key));
    if (a->query->shape[a->columns].value > 0) /* or else the scale is infinite */
        scores = t_mul(scores, a->scale);
    return a->mask ? t_add(scores, t_expand_as(a->mask, scores)) : scores;
}

Value *without_future(const Attention *a, Value *scores) {
    if (!a->is_causal)
        return scores;
    Shape shape = value_shape(scores);
    Value *is_past = t_le(t_positions(scores->graph, &shape, a->columns),
                          t_positions(scores->graph, &shape, a->rows));
    return t_where(is_past, scores, t_number(scores, -INFINITY));
}

/* For f16 and bf16, eager's is a cubic, good to about 13 bits. */
Value *attention_exp(const Call *c, Value *x) {
    return t_may_err(t_exp(x), dtype_is_half(c->dtype) ? 1024 : 20);
}

static Value *largest_in_row(const Attention *a, Value *scores) {
    if (scores->shape[a->columns].value == 0)
        return t_number(scores, -INFINITY);
    return t_reduce(scores, P_MAX, 1U << a->columns);
}

/* Kernels disagree on a row with a score of NaN or infinity, even one that is_causal hides. */
Attended attend_to(const Call *c, const Attention *a, Value *all, Value *scores) {
    DimSet keys = 1U << a->columns;
    Value *largest = largest_in_row(a, scores), *is_masked = t_eqn(largest, -INFINITY);
    Value *shift = t_or_zero(t_not(is_masked), largest);
    Value *weights = attention_exp(c, t_sub(scores, shift));
    Value *total = t_where(is_masked, t_number(scores, 1), t_reduce(weights, P_ADD, keys));
    total = t_open_where(t_not(t_ltn(largest_in_row(a, all), INFINITY)), total);
    Value *mixed = t_matmul(t_may_round_often(weights, c->dtype, 2), a->value);
    return (Attended){t_cast(t_div(mixed, total), c->dtype),
                      t_squeeze(t_add(shift, t_log(total)), keys)};
}

Attended attend(const Call *c, const Attention *a) {
    Value *all = attention_scores(a);
    return attend_to(c, a, all, without_future(a, all));
}

Value *for_heads_of(const Call *c, Value *gradient, const Value *x) {
    if (x->shape[0].value == 1 && gradient->shape[0].value != 1)
        gradient = t_reduce(t_may_round(gradient, c->dtype), P_ADD, 1);
    Size own = x->shape[1], heads = gradient->shape[1];
    if (size_equal(own, heads))
        return t_cast(gradient, c->dtype);
    Shape split = SHAPE(x->shape[0], own, size_floordiv(heads, own), x->shape[2], x->shape[3]);
    return t_cast(t_sum_away(t_may_round(t_reshape(gradient, &split), c->dtype), 1U << 2),
                  c->dtype);
}

Value *laid_out_like(const Value *model, Value *x) {
    DimOrder order = value_order(model);
    return t_copy_in_order(x, &order);
}

/* Would eager on a CPU take its fused kernel? Only the layout of the result shows it. */
static bool is_fused_on_cpu(const Call *c) {
    const Value *query = c->x[0], *mask = c->x[3];
    bool is_fused = !mask || mask->rank == 2 || mask->rank == 4;
    for (int i = 0; i < 3; i++) {
        const Value *x = c->x[i];
        is_fused = is_fused && x->rank == 4 && value_count(x).value > 0 &&
                   x->strides[3].value == 1 && size_equal(x->shape[0], query->shape[0]) &&
                   size_equal(x->shape[3], query->shape[3]) &&
                   (arg_named(c, "enable_gqa").flag || size_equal(x->shape[1], query->shape[1]));
    }
    return is_fused;
}

static Value *attention(const Call *c) {
    Attention a = attention_of(c, arg_named(c, "enable_gqa").flag);
    a.query = t_may_err(a.query, 2); /* the unfused way scales it and the key, each by a root */
    Value *output = attend(c, &a).output;
    return is_fused_on_cpu(c) ? laid_out_like(c->x[0], output) : output;
}

const OpRow attention_ops[] = {
    {"scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=none, "
     "float dropout_p=0.0, bool is_causal=false, *, float? scale=none, bool enable_gqa=false)",
     attention, OP_FLOATS_ONLY | OP_OWN_ORDER},
    {0},
};
