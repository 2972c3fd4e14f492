/* gradient.c: the backward ops of activations, softmax, layer norm, embeddings and slices. */
#include "ir/ops/window.h"

#include <math.h>

static Value *step(const Call *c, Value *x) {
    return t_may_round(x, c->dtype);
}

static Value *threshold(const Call *c) {
    return t_where(t_le(c->x[1], scalar_arg(c, 2)), t_number(c->x[0], 0), c->x[0]);
}

static Value *leaky_relu(const Call *c) {
    return t_where(t_gtn(c->x[1], 0), c->x[0], t_mul(c->x[0], scalar_arg(c, 2)));
}

static Value *hardtanh(const Call *c) {
    Value *is_flat = t_or(t_le(c->x[1], scalar_arg(c, 2)), t_ge(c->x[1], scalar_arg(c, 3)));
    return t_where(is_flat, t_number(c->x[0], 0), c->x[0]);
}

static Value *sigmoid(const Call *c) {
    return t_mul(step(c, t_mul(c->x[0], step(c, t_one_minus(c->x[1])))), c->x[1]);
}

static Value *hyperbolic_tangent(const Call *c) {
    return t_mul(c->x[0], step(c, t_one_minus(step(c, t_square(c->x[1])))));
}

static Value *silu(const Call *c) {
    Value *x = c->x[1], *gate = t_reciprocal(t_addn(t_exp(t_neg(x)), 1));
    return t_mul(t_mul(c->x[0], gate), t_addn(t_mul(x, t_one_minus(gate)), 1));
}

/* gelu(x) is x * (1 + curve) / 2. */
static Value *gelu(const Call *c) {
    const double root_2_over_pi = M_SQRT1_2 * M_2_SQRTPI, cubic = 0.044715;
    Value *x = c->x[1], *curve, *slope;
    if (choice_arg(c, 2, "none|tanh") == 0) {
        curve = t_unary(P_ERF, t_muln(x, M_SQRT1_2));
        slope = t_muln(t_exp(t_muln(t_square(x), -0.5)), root_2_over_pi);
    } else {
        curve = t_tanh(t_muln(t_add(x, t_muln(t_mul(t_square(x), x), cubic)), root_2_over_pi));
        slope = t_mul(t_one_minus(t_square(curve)),
                      t_muln(t_addn(t_muln(t_square(x), 3 * cubic), 1), root_2_over_pi));
    }
    return t_mul(c->x[0], t_muln(t_add(t_addn(curve, 1), t_mul(x, slope)), 0.5));
}

static Value *dropout(const Call *c) {
    return t_mul(t_mul(c->x[0], c->x[1]), scalar_arg(c, 2));
}

/* The variant is true for the logarithm. */
static Value *softmax(const Call *c) {
    require_same_dtypes(c, c->x[0], c->x[1]);
    Value *gradient = t_widen(c->x[0]), *result = t_widen(c->x[1]);
    DimSet dims = dims_arg(c, 2, result);
    Value *total = t_reduce(c->variant ? gradient : t_mul(gradient, result), P_ADD, dims);
    return t_cast(c->variant ? t_sub(gradient, t_mul(t_exp(result), total))
                             : t_mul(result, t_sub(gradient, total)),
                  c->arg[3].dtype);
}

static Value *summed_for(Value *terms, DimSet dims, const Value *parameter) {
    return t_cast(t_sum_away(terms, dims), parameter->dtype);
}

static Value *layer_norm(const Call *c) {
    Value *gradient = t_widen(c->x[0]), *x = t_widen(c->x[1]), *weight = c->x[5], *bias = c->x[6];
    require(c, c->arg[2].count > 0 && c->arg[2].count <= x->rank,
            "normalized_shape does not fit the input");
    DimSet rows = dims_below(x->rank - c->arg[2].count), dims = dims_below(x->rank) & ~rows;
    Shape shape = value_shape(x), per_row = shape_with_ones(&shape, dims);
    Value *scale = t_widen(t_reshape(c->x[4], &per_row)),
          *mean = t_widen(t_reshape(c->x[3], &per_row));
    /* Eager expands this product, and so loses digits where the mean is far from zero. */
    Value *normal = t_sub(t_mul(x, scale), t_mul(mean, scale));
    Value *weighted = weight ? t_mul(gradient, t_widen(weight)) : gradient;
    Value *along = t_mul(normal, t_mean(t_mul(weighted, normal), dims));
    if (is_result_wanted(c, 0))
        yield(c, t_cast(t_mul(t_sub(t_sub(weighted, t_mean(weighted, dims)), along), scale),
                        c->dtype));
    if (is_result_wanted(c, 1) && weight)
        yield(c, summed_for(t_mul(gradient, normal), rows, weight));
    return is_result_wanted(c, 2) && bias ? summed_for(gradient, rows, bias) : NULL;
}

static Value *embedding(const Call *c) {
    require(c, c->x[0]->rank == c->x[1]->rank + 1, "needs a row of the gradient for each index");
    if (c->arg[4].flag)
        graph_unsupported(c->graph, "tgdb lacks scale_grad_by_freq");
    Size width = c->x[0]->shape[c->x[0]->rank - 1];
    Shape table = SHAPE(c->arg[2].size, width), rows = SHAPE(value_count(c->x[1]), width);
    Value *picked = t_unsqueeze(t_cast(t_flatten(c->x[1]), I64), 1), *zero = t_number(c->x[0], 0);
    Value *gradients =
        t_where(t_eq(picked, t_size(picked, c->arg[3].size)), zero, t_reshape(c->x[0], &rows));
    return t_scatter(t_expand(zero, &table), (Value *[]){picked, t_iota(c->graph, width)},
                     gradients, P_ADD, 1);
}

static Value *zeros_of_input(const Call *c) {
    Shape shape = shape_arg(c, 1);
    return t_expand(t_number(c->x[0], 0), &shape);
}

static Value *placed_in(const Call *c, Value *zeros, Value *places) {
    Shape shape = value_shape(zeros), part = value_shape(places);
    return t_reshape(t_scatter(t_flatten(zeros), &places, t_expand(c->x[0], &part), P_COPY, 0),
                     &shape);
}

static Value *slice(const Call *c) {
    Value *zeros = zeros_of_input(c);
    return placed_in(c, zeros, slice_by_args(c, t_addresses(zeros), 2));
}

static Value *select_one(const Call *c) {
    Value *zeros = zeros_of_input(c);
    require(c, zeros->rank > 0, "needs a tensor with at least one dim");
    int dim = dim_arg(c, 2, zeros);
    return placed_in(c, zeros,
                     t_select(t_addresses(zeros), dim, index_arg(c, 3, zeros->shape[dim])));
}

#define OF_INPUT "(Tensor grad_output, Tensor self"
#define OF_RESULT "(Tensor grad_output, Tensor output"

enum { POINTWISE = OP_ELEMENTWISE | OP_PROMOTES | OP_FLOATS_ONLY };

const OpRow gradient_ops[] = {
    {"threshold_backward" OF_INPUT ", Scalar threshold)", threshold, POINTWISE},
    {"leaky_relu_backward" OF_INPUT ", Scalar negative_slope, bool self_is_result)", leaky_relu,
     POINTWISE},
    {"hardtanh_backward" OF_INPUT ", Scalar min_val, Scalar max_val)", hardtanh, POINTWISE},
    {"sigmoid_backward" OF_RESULT ")", sigmoid, POINTWISE},
    {"tanh_backward" OF_RESULT ")", hyperbolic_tangent, POINTWISE},
    {"silu_backward" OF_INPUT ")", silu, POINTWISE},
    {"gelu_backward" OF_INPUT ", *, str approximate='none')", gelu, POINTWISE},
    {"native_dropout_backward(Tensor grad_output, Tensor mask, float scale)", dropout, POINTWISE},
    {"_softmax_backward_data" OF_RESULT ", int dim, DType input_dtype)", softmax, OP_FLOATS_ONLY,
     false},
    {"_log_softmax_backward_data" OF_RESULT ", int dim, DType input_dtype)", softmax,
     OP_FLOATS_ONLY, true},
    {"native_layer_norm_backward(Tensor grad_out, Tensor input, int[] normalized_shape, Tensor "
     "mean, Tensor rstd, Tensor? weight, Tensor? bias, bool[] output_mask)",
     layer_norm, OP_FLOATS_ONLY | OP_MASKS_RESULTS},
    {"embedding_dense_backward(Tensor grad_output, Tensor indices, int num_weights, int "
     "padding_idx, bool scale_grad_by_freq)",
     embedding, OP_FLOATS_ONLY},
    {"slice_backward(Tensor grad_output, int[] input_sizes, int dim, int start, int end, int step)",
     slice},
    {"select_backward(Tensor grad_output, int[] input_sizes, int dim, int index)", select_one},
    {0},
};
