/* flex.c: attention whose scores and mask come from regions. As in eager, the mask alone
 * decides what is seen; `block_size` and `kernel_options` only tell PyTorch how to run it. */
#include "ir/ops/attention.h"
#include "ir/region.h"
#include <math.h>
#include <string.h>

enum { BATCH_RANK = 4, KEYS = 1U << 3 };

static void type_region(const Call *c, int place, Parameters *parameters) {
    const char *name = c->op->params.items[place].name;
    bool is_mask = str_equal(name, "mask_mod");
    DType score = dtype_arithmetic(c->arg[0].value->dtype);
    if (!is_mask)
        parameters_add_element(parameters, c->graph, score);
    for (int dim = 0; dim < BATCH_RANK; dim++)
        parameters_add_element(parameters, c->graph, I32);
    if (str_equal(name, "joint"))
        parameters_add_element(parameters, c->graph, score);
    parameters_add_like(parameters, c->graph,
                        arg_named(c, is_mask ? "mask_operands" : "score_operands"), 0);
}

static bool is_word(Arg arg) {
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    return arg.kind == ARG_STRING && arg.string[strspn(arg.string, letters)] == '\0';
}

/* Inductor writes them into the source of its kernel. */
static void require_plain_options(const Call *c) {
    Arg options = arg_named(c, "kernel_options");
    bool are_plain = options.count % 2 == 0;
    for (int i = 0; i < options.count; i++)
        are_plain &= is_word(options.items[i]) || (i % 2 && arg_is_number(options.items[i]));
    require(c, are_plain, "kernel_options must be names, each followed by a number or a word");
}

static Attention flex_of(const Call *c) {
    for (int i = 0; i < 3; i++)
        require_rank(c, i, BATCH_RANK);
    require_plain_options(c);
    return attention_of(c, true);
}

/* `first` comes before the four positions and `last` after them; either may be NULL. */
static ValueList applied(const Call *c, const char *name, const Value *scores, Value *first,
                         Value *last) {
    Arena *arena = &c->graph->arena;
    ValueList arguments = {0};
    if (first)
        VEC_PUSH(arena, arguments, first);
    for (int dim = 0; dim < BATCH_RANK; dim++) {
        Shape shape = value_shape(scores), line = shape_with_ones(&shape, ~(1U << dim));
        VEC_PUSH(arena, arguments, t_reshape(t_cast(t_iota(c->graph, shape.dim[dim]), I32), &line));
    }
    if (last)
        VEC_PUSH(arena, arguments, last);
    int batched = arguments.count;
    t_add_arguments(c, &arguments, arg_named(c, first ? "score_operands" : "mask_operands"));
    const Region *region = arg_named(c, name).region;
    const Value *own = region->graph->outputs.items[0];
    require(c, own && own->rank == 0 && (last || region->graph->outputs.count == 1),
            "%s must give one element", region->name);
    return t_apply(c, region, arguments, batched, BATCH_RANK);
}

static Value *where_seen(const Call *c, Value *x, double otherwise) {
    if (!is_given(c, param_place(c, "mask_mod")))
        return x;
    Value *mask = t_cast(applied(c, "mask_mod", x, NULL, NULL).items[0], BOOL);
    return t_where(mask, x, t_number(x, otherwise));
}

/* Kernels multiply the scores by log2(e), and take powers of 2. */
static Value *modified(const Call *c, Value *scores) {
    Value *own = scores;
    if (is_given(c, param_place(c, "score_mod")))
        own = t_cast(applied(c, "score_mod", scores, scores, NULL).items[0], scores->dtype);
    return where_seen(c, t_may_err(t_copy(t_expand_as(own, scores)), 1), -INFINITY);
}

/* As the query lies in memory, but with the features last. */
static Value *laid_out_for_kernels(const Value *model, Value *x) {
    DimOrder order = value_order(model);
    int kept = 0;
    for (int place = 0; place < BATCH_RANK; place++)
        if (order.dim[place] != 3)
            order.dim[kept++] = order.dim[place];
    order.dim[kept] = 3;
    return t_copy_in_order(x, &order);
}

static Value *flex_attention(const Call *c) {
    Attention a = flex_of(c);
    Value *scores = modified(c, attention_scores(&a));
    Attended result = attend_to(c, &a, scores, scores);
    Value *largest = t_squeeze(t_reduce(scores, P_MAX, KEYS), KEYS);
    Value *logsumexp = t_where(t_eqn(largest, -INFINITY), largest, result.logsumexp);
    yield(c, laid_out_for_kernels(c->x[0], result.output));
    if (arg_named(c, "return_lse").flag)
        yield(c, t_copy(t_may_err(t_muln(logsumexp, M_LOG2E), 4)));
    return arg_named(c, "return_max").flag ? t_copy(t_muln(largest, M_LOG2E)) : NULL;
}

static Value *per_row(const Call *c, const Attention *a, const char *name) {
    Shape rows = shape_from(a->query->shape, 3);
    return t_cast(t_unsqueeze(tensor_of_shape(c, name, &rows), 3), a->query->dtype);
}

static Value *gradient_of_scores(const Call *c, const Attention *a, Value *weights,
                                 Value *gradient) {
    Shape shape = value_shape(gradient);
    Value *along = t_reduce(t_mul(gradient, tensor_of_shape(c, "out", &shape)), P_ADD, KEYS);
    if (tensor_named(c, "grad_logsumexp"))
        along = t_sub(along, t_muln(per_row(c, a, "grad_logsumexp"), M_LOG2E));
    return t_mul(weights, t_sub(t_matmul(gradient, t_transposed(a->value)), along));
}

static Value *flex_attention_backward(const Call *c) {
    Attention a = flex_of(c);
    Shape shape = value_shape(a.query);
    shape.dim[3] = a.value->shape[3];
    Value *gradient = tensor_of_shape(c, "grad_out", &shape), *plain = attention_scores(&a);
    Value *logsumexp = t_muln(per_row(c, &a, "logsumexp"), M_LN2);
    Value *shift = t_or_zero(t_not(t_eqn(logsumexp, -INFINITY)), logsumexp);
    Value *weights = attention_exp(c, t_sub(modified(c, plain), shift));
    /* Kernels round these, their products, and the totals after each block. */
    weights = t_may_round_often(weights, c->dtype, 4);
    ValueList joint =
        applied(c, "joint", plain, plain, gradient_of_scores(c, &a, weights, gradient));
    Value *of_scores = where_seen(c, t_expand_as(t_cast(joint.items[0], plain->dtype), plain), 0);
    Value *gradients[] = {t_mul(t_matmul(of_scores, a.key), a.scale),
                          t_mul(t_matmul(t_transposed(of_scores), a.query), a.scale),
                          t_matmul(t_transposed(weights), gradient)};
    for (int i = 0; i < COUNT_OF(gradients); i++)
        yield(c, laid_out_for_kernels(c->x[i], for_heads_of(c, gradients[i], c->x[i])));
    Arg operands = arg_named(c, "score_operands");
    require(c, joint.count == 1 + operands.count,
            "its joint region must give the score's gradient, and one or none for each operand");
    for (int i = 0; i < operands.count; i++) {
        Value *own = joint.items[1 + i], *operand = operands.items[i].value;
        if (!own)
            continue;
        require(c, operands.items[i].kind == ARG_VALUE, "a number has no gradient");
        own = own->rank > operand->rank ? t_sum_away(own, dims_below(BATCH_RANK)) : own;
        yield(c, t_copy(t_cast(t_expand_as(own, operand), operand->dtype)));
    }
    return NULL;
}

/* The gradient of indexing, summed over all that the indices and the values broadcast to. */
static Value *zeros_and_scatter(const Call *c) {
    Shape shape = shape_arg(c, 0);
    Arg given = c->arg[1], indices[MAX_RANK];
    Value *values = t_widen(c->x[2]);
    require(c, given.count == shape.rank, "needs an index for each dim");
    if (given.count == 0)
        return t_cast(t_sum_away(values, dims_below(values->rank)), c->dtype);
    for (int dim = 0; dim < given.count; dim++)
        indices[dim] = arg_value(t_expand_as(given.items[dim].value, values));
    Value *zeros = t_filled(c->graph, values->dtype, &shape, 0);
    return t_cast(T_CALL(c, "index_put", arg_value(zeros), arg_list(indices, given.count),
                         arg_value(values), arg_bool(true)),
                  c->dtype);
}

#define TENSORS "Tensor query, Tensor key, Tensor value, "
#define REST                                                                                       \
    "Region? mask_mod=none, Operand[] score_operands=[], Operand[] mask_operands=[], *, "          \
    "float? scale=none, int[2]? block_size=none, Any[] kernel_options=[]"

const OpRow flex_ops[] = {
    {"flex_attention(" TENSORS "Region? score_mod=none, " REST
     ", bool return_lse=false, bool return_max=false)",
     flex_attention, OP_FLOATS_ONLY | OP_OWN_ORDER, 0, type_region},
    {"flex_attention_backward(" TENSORS "Tensor out, Tensor logsumexp, Tensor grad_out, "
     "Tensor? grad_logsumexp, Region score_mod, Region joint, " REST ")",
     flex_attention_backward, OP_FLOATS_ONLY | OP_OWN_ORDER, 0, type_region},
    {"zeros_and_scatter(int[] shape, Tensor[] indices, Tensor vals)", zeros_and_scatter},
    {0},
};
