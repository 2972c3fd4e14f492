/* attention.c: scaled dot-product attention, the fused kernels that PyTorch picks for it, and their
 * gradients. The last three dims of each tensor are heads, positions and features. */
#include "ir/ops/layer.h"

#include <math.h>

enum { FAST_EXP_ULPS = 20, EFFICIENT_ROW_BLOCK = 32 };

/* The tensors are widened and have the same batch dims, heads included. */
typedef struct Attention {
    Value *query, *key, *value, *scale;
    Value *mask; /* is added to the scores; may be NULL */
    bool is_causal;
    int rows, columns; /* the last two dims */
} Attention;

static Value *transposed(Value *x) {
    return t_transpose(x, x->rank - 2, x->rank - 1);
}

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

static Attention attention_of(const Call *c, bool shares_heads) {
    if (!arg_is(arg_named(c, "dropout_p"), 0))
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
    a.is_causal = arg_named(c, "is_causal").flag;
    return a;
}

static Attention fused_attention_of(const Call *c) {
    int query = param_place(c, "query");
    for (int i = query; i < query + 3; i++) {
        require_rank(c, i, 4);
        require(c, c->x[i]->shape[0].value == c->x[query]->shape[0].value,
                "the query, the key and the value need one batch size");
    }
    return attention_of(c, true);
}

static Value *scores_of(const Call *c, const Attention *a) {
    Value *scores = t_matmul(a->query, transposed(a->key));
    if (a->query->shape[a->columns].value > 0) /* or else the scale is infinite */
        scores = t_mul(scores, a->scale);
    Shape shape = value_shape(scores);
    if (a->mask)
        scores = t_add(scores, t_expand(a->mask, &shape));
    if (!a->is_causal)
        return scores;
    Value *is_past =
        t_le(t_positions(c->graph, &shape, a->columns), t_positions(c->graph, &shape, a->rows));
    return t_where(is_past, scores, t_number(scores, -INFINITY));
}

static Value *fast_exp(Value *x) {
    return t_may_err(t_exp(x), FAST_EXP_ULPS);
}

typedef struct Attended {
    Value *output, *logsumexp;
} Attended;

/* A row that is masked out entirely gives zeros. */
static Attended attend(const Call *c, const Attention *a) {
    Value *scores = scores_of(c, a), *zero = t_number(scores, 0);
    DimSet keys = 1U << a->columns;
    Value *largest = scores->shape[a->columns].value ? t_reduce(scores, P_MAX, keys)
                                                     : t_number(scores, -INFINITY);
    Value *is_masked = t_eqn(largest, -INFINITY), *shift = t_where(is_masked, zero, largest);
    Value *weights = fast_exp(t_sub(scores, shift));
    Value *total = t_where(is_masked, t_number(scores, 1), t_reduce(weights, P_ADD, keys));
    Value *mixed = t_matmul(t_may_round(t_copy(weights), c->dtype), a->value);
    return (Attended){t_cast(t_div(mixed, total), c->dtype),
                      t_squeeze(t_add(shift, t_log(total)), keys)};
}

static Value *laid_out_like(const Value *model, Value *x) {
    DimOrder order = value_order(model);
    return t_copy_in_order(x, &order);
}

static Value *with_positions_outside_heads(Value *x) {
    return t_transpose(t_copy(t_transpose(x, 1, 2)), 1, 2);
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

static Value *flash_on_cpu(const Call *c) {
    Attention a = fused_attention_of(c);
    require(c, a.value->shape[3].value == a.query->shape[3].value,
            "the query and the value need as many features");
    Attended result = attend(c, &a);
    yield(c, laid_out_like(c->x[0], result.output));
    return with_positions_outside_heads(result.logsumexp);
}

/* Its logsumexp is padded to whole blocks of rows. The last results would seed dropout. */
static Value *efficient(const Call *c) {
    Attention a = fused_attention_of(c);
    Attended result = attend(c, &a);
    Size rows = a.query->shape[2], block = size_of(EFFICIENT_ROW_BLOCK);
    Size padded = size_mul(size_floordiv(size_offset(rows, EFFICIENT_ROW_BLOCK - 1), block), block);
    Size added = size_sub(c->arg[4].flag ? padded : size_of(0), rows);
    Value *padding = t_unspecified(c->graph, F32, &(Shape){0});
    yield(c, with_positions_outside_heads(result.output));
    yield(c, t_copy(t_pad(t_cast(result.logsumexp, F32), 2, size_of(0), added, padding)));
    yield(c, t_unspecified(c->graph, I64, &(Shape){0}));
    return t_unspecified(c->graph, I64, &(Shape){0});
}

/* Adds up the gradients of the heads that with_heads_of repeated. */
static Value *for_heads_of(const Call *c, Value *gradient, const Value *x) {
    Size own = x->shape[1], heads = gradient->shape[1];
    if (size_equal(own, heads))
        return t_cast(gradient, c->dtype);
    Shape split = SHAPE(x->shape[0], own, size_floordiv(heads, own), x->shape[2], x->shape[3]);
    return t_cast(t_sum_away(t_may_round(t_reshape(gradient, &split), c->dtype), 1U << 2),
                  c->dtype);
}

/* One for each row of the scores, without any padding. */
static Value *saved_logsumexp(const Call *c, const Attention *a) {
    Value *saved = tensor_named(c, "logsumexp");
    const Size *sizes = a->query->shape;
    require(c, saved->rank == 3 || saved->rank == 4, "needs the logsumexp of the forward pass");
    Shape per_row = SHAPE(sizes[0], sizes[1], sizes[2], size_of(1));
    return t_reshape(t_narrow(saved, 2, size_of(0), sizes[2]), &per_row);
}

static Value *summed_to(Value *x, const Value *like) {
    Shape shape = value_shape(like);
    DimSet dims = dims_below(x->rank - like->rank);
    for (int dim = 0; dim < like->rank; dim++)
        dims |= (DimSet)(like->shape[dim].value == 1) << (x->rank - like->rank + dim);
    return t_cast(t_reshape(t_reduce(x, P_ADD, dims), &shape), like->dtype);
}

static Value *attention_backward(const Call *c) {
    Attention a = fused_attention_of(c);
    Shape shape = value_shape(a.query);
    shape.dim[3] = a.value->shape[3];
    Value *gradient = tensor_of_shape(c, c->op->params.items[0].name, &shape);
    Value *weights = fast_exp(t_sub(scores_of(c, &a), saved_logsumexp(c, &a)));
    Value *along = t_reduce(t_mul(gradient, tensor_of_shape(c, "out", &shape)), P_ADD, 1U << 3);
    Value *of_weights = t_sub(t_matmul(gradient, transposed(a.value)), along);
    Value *of_scores = t_may_round(t_mul(t_may_round(weights, c->dtype), of_weights), c->dtype);
    Value *gradients[] = {t_mul(t_matmul(of_scores, a.key), a.scale),
                          t_mul(t_matmul(transposed(of_scores), a.query), a.scale),
                          t_matmul(transposed(weights), gradient)};
    for (int i = 0; i < COUNT_OF(gradients); i++)
        yield(c, with_positions_outside_heads(for_heads_of(c, gradients[i], c->x[1 + i])));
    if (!a.mask || param_place(c, "grad_input_mask") < 0)
        return NULL;
    Arg wanted = arg_named(c, "grad_input_mask");
    require(c, wanted.count == 4, "grad_input_mask needs four flags");
    return wanted.items[3].flag ? summed_to(of_scores, tensor_named(c, "attn_bias")) : NULL;
}

#define OPERANDS "Tensor query, Tensor key, Tensor value, "
#define MODES "float dropout_p=0.0, bool is_causal=false, "
#define SCALE "float? scale=none"

enum { ATTENTION = OP_FLOATS_ONLY | OP_OWN_ORDER };

const OpRow attention_ops[] = {
    {"scaled_dot_product_attention(" OPERANDS "Tensor? attn_mask=none, " MODES "*, " SCALE
     ", bool enable_gqa=false)",
     attention, ATTENTION},
    {"_scaled_dot_product_flash_attention_for_cpu(" OPERANDS MODES
     "*, Tensor? attn_mask=none, " SCALE ")",
     flash_on_cpu, ATTENTION},
    {"_scaled_dot_product_flash_attention_for_cpu_backward(Tensor grad_out, " OPERANDS
     "Tensor out, Tensor logsumexp, float dropout_p, bool is_causal, *, "
     "Tensor? attn_mask=none, " SCALE ")",
     attention_backward, ATTENTION},
    {"_scaled_dot_product_efficient_attention(" OPERANDS
     "Tensor? attn_bias, bool compute_log_sumexp, " MODES "*, " SCALE ")",
     efficient, ATTENTION},
    {"_scaled_dot_product_efficient_attention_backward(Tensor grad_out_, " OPERANDS
     "Tensor? attn_bias, Tensor out, Tensor logsumexp, Tensor philox_seed, Tensor philox_offset, "
     "float dropout_p, bool[] grad_input_mask, bool is_causal=false, *, " SCALE ")",
     attention_backward, ATTENTION | OP_MASKS_RESULTS},
    {0},
};
