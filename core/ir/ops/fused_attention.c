/* fused_attention.c: the kernels that PyTorch picks for attention, and their gradients. They differ
 * in what they save for the backward pass, and in the layout of their results. */
#include "ir/ops/attention.h"

enum { EFFICIENT_ROW_BLOCK = 32 };

typedef enum { ON_CPU, EFFICIENT, FLASH, CUDNN } Kernel; /* the variant */

static Attention fused_attention_of(const Call *c) {
    int query = param_place(c, "query");
    for (int i = query; i < query + 3; i++) {
        require_rank(c, i, 4);
        require(c, c->x[i]->shape[0].value == c->x[query]->shape[0].value,
                "the query, the key and the value need one batch size");
    }
    Attention a = attention_of(c, true);
    if (param_place(c, "return_debug_mask") >= 0 && arg_named(c, "return_debug_mask").flag)
        graph_unsupported(c->graph, "tgdb lacks the debug mask");
    if (tensor_named(c, "cum_seq_q") && value_count(tensor_named(c, "cum_seq_q")).value > 0)
        graph_unsupported(c->graph, "tgdb lacks sequences of several lengths");
    /* This kernel aligns the mask with the last positions, and the others with the first. */
    if (c->variant == FLASH && a.is_causal && !size_equal(a.query->shape[2], a.key->shape[2]))
        graph_unsupported(c->graph, "tgdb lacks is_causal for a key of another length");
    return a;
}

static Value *with_positions_outside_heads(Value *x) {
    return t_transpose(t_copy(t_transpose(x, 1, 2)), 1, 2);
}

static Value *flash_on_cpu(const Call *c) {
    Attention a = fused_attention_of(c);
    require(c, a.value->shape[3].value == a.query->shape[3].value,
            "the query and the value need as many features");
    Attended result = attend(c, &a);
    yield(c, laid_out_like(c->x[0], result.output));
    return with_positions_outside_heads(result.logsumexp);
}

/* Only dropout would use the state of the generator. */
static void yield_random_state(const Call *c) {
    Shape seed = c->variant == FLASH ? SHAPE(size_of(2)) : (Shape){0};
    DType dtype = c->variant == FLASH ? U64 : I64;
    yield(c, t_unspecified(c->graph, dtype, &seed));
    yield(c, t_unspecified(c->graph, dtype, &(Shape){0}));
}

static void yield_lengths(const Call *c) {
    for (int i = 0; i < 2; i++)
        yield(c, t_as_scalar(t_const(c->graph, arg_size(c->x[i]->shape[2]), I64)));
}

static Value *flash(const Call *c) {
    Attention a = fused_attention_of(c);
    Attended result = attend(c, &a);
    yield(c, laid_out_like(c->x[0], result.output));
    yield(c, t_cast(result.logsumexp, F32));
    yield_lengths(c);
    yield_random_state(c);
    Shape no_mask = SHAPE(size_of(0));
    return t_filled(c->graph, c->dtype, &no_mask, 0);
}

static Value *cudnn(const Call *c) {
    Attention a = fused_attention_of(c);
    Attended result = attend(c, &a);
    yield(c, laid_out_like(c->x[0], result.output));
    if (arg_named(c, "compute_log_sumexp").flag)
        yield(c, t_unsqueeze(t_cast(result.logsumexp, F32), 3));
    yield_lengths(c);
    yield_random_state(c);
    return NULL;
}

/* Its logsumexp is padded to whole blocks of rows. */
static Value *efficient(const Call *c) {
    Attention a = fused_attention_of(c);
    Attended result = attend(c, &a);
    Size rows = a.query->shape[2], block = size_of(EFFICIENT_ROW_BLOCK);
    Size padded = size_mul(size_floordiv(size_offset(rows, EFFICIENT_ROW_BLOCK - 1), block), block);
    Size added = size_sub(c->arg[4].flag ? padded : size_of(0), rows);
    Value *padding = t_unspecified(c->graph, F32, &(Shape){0});
    yield(c, with_positions_outside_heads(result.output));
    yield(c, t_copy(t_pad(t_cast(result.logsumexp, F32), 2, size_of(0), added, padding)));
    yield_random_state(c);
    return NULL;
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
    DimSet dims = dims_below(x->rank - like->rank);
    for (int dim = 0; dim < like->rank; dim++)
        dims |= (DimSet)(like->shape[dim].value == 1) << (x->rank - like->rank + dim);
    return t_cast(t_reshape_as(t_reduce(x, P_ADD, dims), like), like->dtype);
}

static Value *attention_backward(const Call *c) {
    Attention a = fused_attention_of(c);
    Shape shape = value_shape(a.query);
    shape.dim[3] = a.value->shape[3];
    Value *gradient = tensor_of_shape(c, c->op->params.items[0].name, &shape);
    Value *scores = without_future(&a, attention_scores(&a));
    Value *weights = attention_exp(c, t_sub(scores, saved_logsumexp(c, &a)));
    /* Kernels round these, their products, and the totals after each block. */
    weights = t_may_round_often(weights, c->dtype, 4);
    Value *along = t_reduce(t_mul(gradient, tensor_of_shape(c, "out", &shape)), P_ADD, 1U << 3);
    Value *of_weights = t_sub(t_matmul(gradient, t_transposed(a.value)), along);
    Value *of_scores = t_mul(weights, of_weights);
    Value *gradients[] = {t_mul(t_matmul(of_scores, a.key), a.scale),
                          t_mul(t_matmul(t_transposed(of_scores), a.query), a.scale),
                          t_matmul(t_transposed(weights), gradient)};
    bool keeps_layouts = c->variant == FLASH || c->variant == CUDNN;
    for (int i = 0; i < COUNT_OF(gradients); i++) {
        Value *own = for_heads_of(c, gradients[i], c->x[1 + i]);
        yield(c,
              keeps_layouts ? laid_out_like(c->x[1 + i], own) : with_positions_outside_heads(own));
    }
    if (!a.mask || c->variant != EFFICIENT)
        return NULL;
    Arg wanted = arg_named(c, "grad_input_mask");
    require(c, wanted.count == 4, "grad_input_mask needs four flags");
    return wanted.items[3].flag ? summed_to(of_scores, tensor_named(c, "attn_bias")) : NULL;
}

#define OPERANDS "Tensor query, Tensor key, Tensor value, "
#define MODES "float dropout_p=0.0, bool is_causal=false, "
#define SCALE "float? scale=none"
#define DEBUG_MASK "bool return_debug_mask=false, *, " SCALE ")"
#define SEEDS "Tensor philox_seed, Tensor philox_offset, "
#define LENGTHS                                                                                    \
    "Tensor? cum_seq_q, Tensor? cum_seq_k, int max_q, int max_k, float dropout_p, bool "           \
    "is_causal, "

enum { ATTENTION = OP_FLOATS_ONLY | OP_OWN_ORDER };

const OpRow fused_attention_ops[] = {
    {"_scaled_dot_product_flash_attention_for_cpu(" OPERANDS MODES
     "*, Tensor? attn_mask=none, " SCALE ")",
     flash_on_cpu, ATTENTION},
    {"_scaled_dot_product_flash_attention_for_cpu_backward(Tensor grad_out, " OPERANDS
     "Tensor out, Tensor logsumexp, float dropout_p, bool is_causal, *, "
     "Tensor? attn_mask=none, " SCALE ")",
     attention_backward, ATTENTION},
    {"_scaled_dot_product_efficient_attention(" OPERANDS
     "Tensor? attn_bias, bool compute_log_sumexp, " MODES "*, " SCALE ")",
     efficient, ATTENTION, EFFICIENT},
    {"_scaled_dot_product_efficient_attention_backward(Tensor grad_out_, " OPERANDS
     "Tensor? attn_bias, Tensor out, Tensor logsumexp, " SEEDS
     "float dropout_p, bool[] grad_input_mask, bool is_causal=false, *, " SCALE ")",
     attention_backward, ATTENTION | OP_MASKS_RESULTS, EFFICIENT},
    {"_scaled_dot_product_flash_attention(" OPERANDS MODES DEBUG_MASK, flash,
     ATTENTION | OP_MASKS_RESULTS, FLASH},
    {"_scaled_dot_product_flash_attention_backward(Tensor grad_out, " OPERANDS
     "Tensor out, Tensor logsumexp, " LENGTHS SEEDS "*, " SCALE ")",
     attention_backward, ATTENTION, FLASH},
    {"_scaled_dot_product_cudnn_attention(" OPERANDS
     "Tensor? attn_bias, bool compute_log_sumexp, " MODES DEBUG_MASK,
     cudnn, ATTENTION | OP_MASKS_RESULTS, CUDNN},
    {"_scaled_dot_product_cudnn_attention_backward(Tensor grad_out, " OPERANDS
     "Tensor out, Tensor logsumexp, " SEEDS "Tensor? attn_bias, " LENGTHS "*, " SCALE ")",
     attention_backward, ATTENTION, CUDNN},
    {0},
};
