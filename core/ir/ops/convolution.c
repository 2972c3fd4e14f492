/* convolution.c: convolutions and their gradients, as matrix products over windows. */
#include "ir/ops/sliding.h"

typedef struct Convolution {
    Sliding sliding;
    Size groups;
    bool is_transposed;
} Convolution;

static Convolution convolution_of(const Call *c, const Value *input, const Value *weight) {
    Convolution conv = {{weight->rank - 2},
                        c->arg[param_place(c, "groups")].size,
                        c->arg[param_place(c, "transposed")].flag};
    require(c, weight->rank >= 3 && conv.sliding.rank <= MAX_SPATIAL && input->rank == weight->rank,
            "needs a batch and a weight of one rank, from 3 to 5");
    require_same_dtypes(c, input, weight);
    int64_t groups = conv.groups.value;
    require(c, groups > 0 && weight->shape[0].value % groups == 0,
            "the groups do not divide the weight");
    require(c,
            input->shape[1].value ==
                (conv.is_transposed ? weight->shape[0].value : weight->shape[1].value * groups),
            "the channels of %s do not fit the weight %s", value_type_text(input),
            value_type_text(weight));
    if (value_count(weight).value == 0)
        graph_unsupported(c->graph, "tgdb lacks convolutions with an empty weight");
    for (int dim = 0; dim < conv.sliding.rank; dim++)
        conv.sliding.kernel[dim] = weight->shape[2 + dim];
    sliding_read(c, &conv.sliding, NULL);
    return conv;
}

static Size product_from(const Value *x, int first) {
    Shape shape = value_shape(x);
    return shape_count_in(&shape, ~dims_below(first));
}

/* [batch, groups, channels of a group * places in a window, windows] */
static Value *columns_of(const Convolution *conv, Value *x) {
    Value *windows = sliding_windows(&conv->sliding, x, t_number(x, 0));
    for (int dim = 0; dim < conv->sliding.rank; dim++)
        windows = t_move_dim(windows, 2 + conv->sliding.rank + dim, 2 + dim);
    Shape kernel = shape_from(conv->sliding.kernel, conv->sliding.rank);
    Shape shape = SHAPE(x->shape[0], conv->groups,
                        size_mul(size_floordiv(x->shape[1], conv->groups), shape_count(&kernel)),
                        product_from(windows, 2 + conv->sliding.rank));
    return t_reshape(windows, &shape);
}

static Value *correlate(const Convolution *conv, Value *x, Value *weight) {
    Shape rows =
        SHAPE(conv->groups, size_floordiv(weight->shape[0], conv->groups), product_from(weight, 1));
    Shape batched = SHAPE(x->shape[0], rows.dim[0], rows.dim[1], rows.dim[2]);
    Shape result = SHAPE(x->shape[0], weight->shape[0]);
    for (int dim = 0; dim < conv->sliding.rank; dim++)
        result.dim[result.rank++] = conv->sliding.count[dim];
    Value *filters = t_expand(t_reshape(weight, &rows), &batched);
    return t_reshape(t_matmul(filters, columns_of(conv, x)), &result);
}

/* Puts `gap - 1` zeros after each element. */
static Value *spread_out(Value *x, int dim, Size gap) {
    Shape shape = value_shape(x);
    shape.dim[dim] = size_mul(shape.dim[dim], gap);
    return t_reshape(
        t_pad(t_unsqueeze(x, dim + 1), dim + 1, size_of(0), size_offset(gap, -1), t_number(x, 0)),
        &shape);
}

/* Swaps the roles of the channels within each group, and mirrors the window. */
static Value *turned_around(const Convolution *conv, Value *weight) {
    Size inputs = size_floordiv(weight->shape[0], conv->groups), places = product_from(weight, 2);
    Shape grouped = SHAPE(conv->groups, inputs, weight->shape[1], places),
          shape = value_shape(weight);
    shape.dim[0] = size_mul(conv->groups, weight->shape[1]);
    shape.dim[1] = inputs;
    Value *swapped = t_transpose(t_reshape(weight, &grouped), 1, 2);
    return t_reshape(t_slice(swapped, 3, size_offset(places, -1), places, size_of(-1)), &shape);
}

/* The transpose of `correlate`, with a result of the given spatial sizes. */
static Value *correlate_transposed(const Convolution *conv, Value *x, Value *weight,
                                   const Size *sizes) {
    Convolution plain = *conv;
    for (int dim = 0; dim < conv->sliding.rank; dim++) {
        Size reach = sliding_reach(&conv->sliding, dim), padding = conv->sliding.padding[dim];
        x = spread_out(x, 2 + dim, conv->sliding.stride[dim]);
        x = t_pad(x, 2 + dim, reach, size_add(sizes[dim], padding), t_number(x, 0));
        x = t_narrow(x, 2 + dim, padding, size_add(sizes[dim], reach));
        plain.sliding.stride[dim] = size_of(1);
        plain.sliding.padding[dim] = size_of(0);
        plain.sliding.count[dim] = sizes[dim];
    }
    return correlate(&plain, x, turned_around(conv, weight));
}

static void transposed_sizes(const Call *c, const Sliding *s, const Value *x, Size *sizes) {
    sliding_arg(c, "output_padding", s->rank, 0, NULL, sizes);
    for (int dim = 0; dim < s->rank; dim++) {
        require(
            c, sizes[dim].value < s->stride[dim].value || sizes[dim].value < s->dilation[dim].value,
            "output_padding must be below the stride or the dilation");
        Size span = size_add(size_mul(size_offset(x->shape[2 + dim], -1), s->stride[dim]),
                             sliding_reach(s, dim));
        sizes[dim] = size_add(size_offset(sizes[dim], 1),
                              size_sub(span, size_mul(s->padding[dim], size_of(2))));
        require(c, sizes[dim].value > 0, "the padding leaves no result");
    }
}

static Value *convolution(const Call *c) {
    Convolution conv = convolution_of(c, c->x[0], c->x[1]);
    Size sizes[MAX_SPATIAL];
    if (conv.is_transposed)
        transposed_sizes(c, &conv.sliding, c->x[0], sizes);
    else
        sliding_count(c, &conv.sliding, c->x[0], false);
    Value *sum = conv.is_transposed ? correlate_transposed(&conv, c->x[0], c->x[1], sizes)
                                    : correlate(&conv, c->x[0], c->x[1]);
    if (!c->x[2])
        return t_cast(sum, c->dtype);
    require_same_dtypes(c, c->x[0], c->x[2]);
    require(c, c->x[2]->rank == 1 && c->x[2]->shape[0].value == sum->shape[1].value,
            "the bias needs one number for each channel");
    return t_cast(t_add(t_may_round(sum, c->dtype), t_along_channels(t_widen(c->x[2]), sum->rank)),
                  c->dtype);
}

/* Of a correlation that takes `x` to something whose gradient is `gradient`. */
static Value *weight_gradient(const Convolution *conv, Value *x, Value *gradient,
                              const Value *weight) {
    Size rows = size_floordiv(weight->shape[0], conv->groups), windows = product_from(gradient, 2);
    Shape grouped = SHAPE(x->shape[0], conv->groups, rows, windows), shape = value_shape(weight);
    Shape left = SHAPE(conv->groups, rows, size_mul(x->shape[0], windows));
    Shape right = SHAPE(conv->groups, product_from(weight, 1), left.dim[2]);
    Value *gradients = t_reshape(t_move_dim(t_reshape(gradient, &grouped), 0, 2), &left);
    Value *columns = t_reshape(t_move_dim(columns_of(conv, x), 0, 2), &right);
    return t_reshape(t_matmul(gradients, t_transpose(columns, 1, 2)), &shape);
}

static Value *convolution_backward(const Call *c) {
    Value *gradient = c->x[0], *input = c->x[1], *weight = c->x[2];
    Convolution conv = convolution_of(c, input, weight);
    require(c, gradient->rank == input->rank, "the gradient must have the input's rank");
    for (int dim = 0; dim < conv.sliding.rank; dim++)
        conv.sliding.count[dim] = (conv.is_transposed ? input : gradient)->shape[2 + dim];
    if (is_result_wanted(c, 0))
        yield(c, t_cast(conv.is_transposed
                            ? correlate(&conv, gradient, weight)
                            : correlate_transposed(&conv, gradient, weight, input->shape + 2),
                        c->dtype));
    if (is_result_wanted(c, 1))
        yield(c, t_cast(conv.is_transposed ? weight_gradient(&conv, gradient, input, weight)
                                           : weight_gradient(&conv, input, gradient, weight),
                        c->dtype));
    DimSet others = dims_below(gradient->rank) & ~2U;
    return is_result_wanted(c, 2) ? t_cast(t_sum_away(t_widen(gradient), others), c->dtype) : NULL;
}

#define GEOMETRY                                                                                   \
    "int[] stride, int[] padding, int[] dilation, bool transposed, int[] output_padding, int "     \
    "groups"

const OpRow convolution_ops[] = {
    {"convolution(Tensor input, Tensor weight, Tensor? bias, " GEOMETRY ")", convolution,
     OP_NO_BOOL},
    {"convolution_backward(Tensor grad_output, Tensor input, Tensor weight, int[]? "
     "bias_sizes, " GEOMETRY ", bool[] output_mask)",
     convolution_backward, OP_FLOATS_ONLY | OP_MASKS_RESULTS},
    {0},
};
