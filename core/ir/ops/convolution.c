/* convolution.c: convolutions and their gradients, as matrix products over windows. */
#include "ir/ops/sliding.h"

typedef struct Convolution {
    Sliding sliding;
    Size groups;
    bool is_transposed;
} Convolution;

static Convolution convolution_of(const Call *c, const Value *input, const Value *weight) {
    Convolution conv = {
        {weight->rank - 2}, arg_named(c, "groups").size, arg_named(c, "transposed").flag};
    require(c, weight->rank >= 3 && conv.sliding.rank <= MAX_SPATIAL && input->rank == weight->rank,
            "needs a batch and a weight of one rank, from 3 to 5");
    require_same_dtypes(c, input, weight);
    int64_t groups = conv.groups.value;
    require(c, groups > 0 && weight->shape[0].value % groups == 0,
            "the groups do not divide the weight");
    require(c, weight->shape[0].value > 0, "the weight's first dim cannot be empty");
    require(c,
            input->shape[1].value ==
                (conv.is_transposed ? weight->shape[0].value : weight->shape[1].value * groups),
            "the channels of %s do not fit the weight %s", value_type_text(input),
            value_type_text(weight));
    bool is_empty = input->shape[0].value == 0 || input->shape[1].value == 0;
    for (int dim = 0; dim < conv.sliding.rank; dim++) {
        conv.sliding.kernel[dim] = weight->shape[2 + dim];
        require(c, weight->shape[2 + dim].value > 0, "the kernel cannot be empty");
        require(c, is_empty || input->shape[2 + dim].value > 0,
                "only the batch or the channels may be empty");
    }
    sliding_read(c, &conv.sliding, NULL);
    return conv;
}

static Size product_from(const Value *x, int first) {
    return value_count_in(x, ~dims_below(first));
}

/* [batch, groups, channels of a group * places in a window, windows] */
static Value *columns_of(const Convolution *conv, Value *x) {
    const Sliding *s = &conv->sliding;
    Value *windows = sliding_swap(s, sliding_windows(s, x, t_number(x, 0)));
    Shape kernel = shape_from(s->kernel, s->rank);
    Shape shape = SHAPE(x->shape[0], conv->groups,
                        size_mul(size_floordiv(x->shape[1], conv->groups), shape_count(&kernel)),
                        product_from(windows, 2 + s->rank));
    return t_reshape(windows, &shape);
}

/* [batch, groups, channels of a group, elements of a plane] */
static Value *in_groups(const Convolution *conv, Value *x) {
    Shape shape = SHAPE(x->shape[0], conv->groups, size_floordiv(x->shape[1], conv->groups),
                        product_from(x, 2));
    return t_reshape(x, &shape);
}

/* [batch, groups, filters of a group, elements of a filter] */
static Value *filters_of(const Convolution *conv, Value *weight, Size batch) {
    Shape rows =
        SHAPE(conv->groups, size_floordiv(weight->shape[0], conv->groups), product_from(weight, 1));
    Shape batched = SHAPE(batch, rows.dim[0], rows.dim[1], rows.dim[2]);
    return t_expand(t_reshape(weight, &rows), &batched);
}

/* Some kernels multiply the padding's zeros and others skip them, which only matters to a row with
 * an infinity or a NaN. */
static Value *times_columns(const Convolution *conv, Value *rows, Value *columns) {
    Value *product = t_matmul(rows, columns);
    bool is_padded = false;
    for (int dim = 0; dim < conv->sliding.rank; dim++)
        is_padded |= conv->sliding.padding[dim].value > 0;
    if (!is_padded || dtype_is_integral(rows->dtype))
        return product;
    Value *may_skip = has_non_finite(rows, 1U << (rows->rank - 1));
    return t_open_where(t_and(may_skip, t_is_nan(product)), product);
}

static Value *correlate(const Convolution *conv, Value *x, Value *weight) {
    Shape result = resized_shape(x, conv->sliding.rank, conv->sliding.count);
    result.dim[1] = weight->shape[0];
    Value *filters = filters_of(conv, weight, x->shape[0]);
    return t_reshape(times_columns(conv, filters, columns_of(conv, x)), &result);
}

/* Some kernels transpose by putting zeros between and around the elements, and multiply those. */
static Value *open_to_inserted_zeros(const Convolution *conv, Value *sums, Value *weight) {
    if (dtype_is_integral(weight->dtype))
        return sums;
    Shape grouped = SHAPE(conv->groups, size_floordiv(weight->shape[0], conv->groups),
                          weight->shape[1], product_from(weight, 2));
    Value *of_channels = t_flatten(has_non_finite(t_reshape(weight, &grouped), 1U << 1 | 1U << 3));
    return t_open_where(t_along_channels(of_channels, sums->rank), sums);
}

/* The transpose of `correlate`, with a result of the given spatial sizes. Eager on a CPU keeps the
 * windows, and their sums, in the tensors' dtype. */
static Value *correlate_transposed(const Convolution *conv, Value *x, Value *weight,
                                   const Size *sizes) {
    const Sliding *s = &conv->sliding;
    Value *filters = t_transpose(filters_of(conv, weight, x->shape[0]), 2, 3);
    Value *columns = t_matmul(filters, in_groups(conv, x));
    Shape shape = SHAPE(x->shape[0], size_mul(conv->groups, weight->shape[1]));
    for (int dim = 0; dim < 2 * s->rank; dim++)
        shape.dim[shape.rank++] = dim < s->rank ? s->kernel[dim] : s->count[dim - s->rank];
    Value *windows = t_reshape(as_summands(columns, x->dtype, sliding_overlap(s)), &shape);
    return open_to_inserted_zeros(conv, sliding_fold(s, sliding_swap(s, windows), sizes), weight);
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

/* Counts the windows, and gives the shape of the result. */
static Shape measure(const Call *c, Convolution *conv, const Value *input, const Value *weight) {
    Sliding *s = &conv->sliding;
    Shape shape = value_shape(input);
    if (conv->is_transposed) {
        transposed_sizes(c, s, input, shape.dim + 2);
        for (int dim = 0; dim < s->rank; dim++)
            s->count[dim] = input->shape[2 + dim];
    } else {
        sliding_count(c, s, input, false);
        shape = resized_shape(input, s->rank, s->count);
    }
    shape.dim[1] =
        conv->is_transposed ? size_mul(weight->shape[1], conv->groups) : weight->shape[0];
    return shape;
}

/* No kernel gives channels-last volumes of f64 or of integers. */
static Value *finish(Value *sum, const Value *input, const Value *weight) {
    int spatial = input->rank - 2;
    bool is_asked =
        is_channels_last_batch(input, spatial) || is_channels_last_batch(weight, spatial);
    bool is_possible = spatial == 2 || dtype_arithmetic(input->dtype) == F32;
    return in_format(t_cast(sum, input->dtype), is_asked && is_possible);
}

static Value *convolution(const Call *c) {
    Value *input = c->x[0], *weight = c->x[1], *bias = c->x[2];
    Convolution conv = convolution_of(c, input, weight);
    Shape shape = measure(c, &conv, input, weight);
    require_same_dtypes(c, input, bias);
    require(c, !bias || (bias->rank == 1 && bias->shape[0].value == shape.dim[1].value),
            "the bias needs one number for each channel");
    if (input->shape[1].value == 0) /* then eager gives no channels either */
        shape.dim[1] = size_of(0);
    if (shape_count(&shape).value == 0)
        return t_copy(zeros_of(input, &shape));
    Value *sum = conv.is_transposed ? correlate_transposed(&conv, input, weight, shape.dim + 2)
                                    : correlate(&conv, input, weight);
    if (bias)
        sum = t_add(t_may_round(sum, c->dtype), t_along_channels(t_widen(bias), sum->rank));
    return finish(sum, input, weight);
}

/* Of a correlation that takes `x` to something whose gradient is `gradient`. Without cuDNN, eager
 * rounds the total after each sample of the batch. */
static Value *weight_gradient(const Convolution *conv, Value *x, Value *gradient,
                              const Value *weight) {
    Value *rows = merge_last_dims(t_move_dim(in_groups(conv, gradient), 0, 2), 2);
    Value *columns = merge_last_dims(t_move_dim(columns_of(conv, x), 0, 2), 2);
    if (x->shape[0].value > 1 && dtype_is_half(x->dtype)) {
        rows = as_summands(rows, x->dtype, x->shape[0].value + 1);
        rows->leeway.rounder = OF_EAGER_WITHOUT_CUDNN;
        columns = t_widen(columns);
    }
    Shape shape = value_shape(weight);
    return t_reshape(times_columns(conv, rows, t_transpose(columns, 1, 2)), &shape);
}

static Value *bias_gradient(Value *gradient) {
    Value *of_samples = t_sum_away(t_widen(gradient), dims_below(gradient->rank) & ~dims_below(2));
    Value *terms = as_summands(of_samples, gradient->dtype, gradient->shape[0].value);
    return t_copy(t_cast(t_sum_away(terms, 1), gradient->dtype));
}

static Value *convolution_backward(const Call *c) {
    Value *gradient = c->x[0], *input = c->x[1], *weight = c->x[2];
    Convolution conv = convolution_of(c, input, weight);
    Shape shape = measure(c, &conv, input, weight);
    if (value_count(weight).value == 0)
        graph_unsupported(c->graph, "tgdb lacks the gradients of a convolution without channels");
    require_gradient(c, gradient, &shape);
    if (is_result_wanted(c, 0)) {
        Value *sum = conv.is_transposed
                         ? correlate(&conv, gradient, weight)
                         : correlate_transposed(&conv, gradient, weight, input->shape + 2);
        yield(c, finish(sum, input, weight));
    }
    if (is_result_wanted(c, 1)) {
        Value *sum = conv.is_transposed ? weight_gradient(&conv, gradient, input, weight)
                                        : weight_gradient(&conv, input, gradient, weight);
        yield(c, finish(sum, input, weight));
    }
    return is_result_wanted(c, 2) ? bias_gradient(gradient) : NULL;
}

#define GEOMETRY                                                                                   \
    "int[] stride, int[] padding, int[] dilation, bool transposed, int[] output_padding, int "     \
    "groups"

const OpRow convolution_ops[] = {
    {"convolution(Tensor input, Tensor weight, Tensor? bias, " GEOMETRY ")", convolution,
     OP_NO_BOOL | OP_OWN_ORDER},
    {"_convolution(Tensor input, Tensor weight, Tensor? bias, " GEOMETRY
     ", bool benchmark, bool deterministic, bool cudnn_enabled, bool allow_tf32)",
     convolution, OP_NO_BOOL | OP_OWN_ORDER},
    {"convolution_backward(Tensor grad_output, Tensor input, Tensor weight, int[]? "
     "bias_sizes, " GEOMETRY ", bool[] output_mask)",
     convolution_backward, OP_FLOATS_ONLY | OP_MASKS_RESULTS | OP_OWN_ORDER},
    {0},
};
