/* pooling.c: maxima and means over windows. The variant is the number of dims pooled. */

#include "ir/ops/sliding.h"
#include <math.h>

static Sliding pooling_of(const Call *c, const Value *x, int spatial) {
    Sliding s = {spatial};
    require_planes(c, x, spatial);
    sliding_arg(c, "kernel_size", s.rank, 1, NULL, s.kernel);
    sliding_read(c, &s, s.kernel);
    for (int dim = 0; dim < s.rank; dim++)
        require(c, s.padding[dim].value <= s.kernel[dim].value / 2,
                "the padding may be at most half the kernel");
    sliding_count(c, &s, x, arg_named(c, "ceil_mode").flag);
    return s;
}

/* Each window as one last dim. */
static Value *flat_windows(const Sliding *s, Value *x, Value *fill) {
    return merge_last_dims(sliding_windows(s, x, fill), s->rank);
}

/* Eager takes the first largest element, but the last NaN. */
Largest largest_in_windows(Value *values, Value *places) {
    int last = values->rank - 1;
    places = t_expand_as(places, values);
    Value *largest = t_reduce(values, P_MAX, 1U << last);
    Value *chosen = t_take_along(places, t_argmax(values, last), last);
    Value *nans = t_where(t_is_nan(values), places, t_number(places, -1));
    chosen = t_where(t_is_nan(largest), t_reduce(nans, P_MAX, 1U << last), chosen);
    return (Largest){t_squeeze(largest, 1U << last), t_squeeze(chosen, 1U << last)};
}

/* The place in its plane of each window's first element behind the padding. */
static Value *first_inside(const Sliding *s, const Value *x) {
    Value *place = t_const(x->graph, arg_int(0), I64);
    for (int dim = 0; dim < s->rank; dim++) {
        Value *start = sliding_starts(s, x->graph, dim), *gap = t_size(start, s->dilation[dim]);
        Value *behind = t_binary(P_FMOD, t_add(t_binary(P_FMOD, start, gap), gap), gap);
        Value *rows_before = t_mul(place, t_size(place, x->shape[x->rank - s->rank + dim]));
        place = t_add(rows_before, t_max(start, behind));
    }
    return place;
}

static Largest largest_of(const Sliding *s, Value *input) {
    Value *x = t_widen(input);
    Arg lowest = dtype_is_float(x->dtype) ? arg_float(-INFINITY) : arg_int(dtypes[x->dtype].min);
    Shape plane = shape_from(x->shape + x->rank - s->rank, s->rank);
    Value *addresses = t_reshape(t_iota(x->graph, shape_count(&plane)), &plane);
    Value *values = flat_windows(s, x, t_const(x->graph, lowest, x->dtype));
    Largest found = largest_in_windows(values, flat_windows(s, addresses, t_number(addresses, -1)));
    Value *place = t_where(t_ltn(found.place, 0), first_inside(s, x), found.place);
    return (Largest){t_cast(found.value, input->dtype), place};
}

static Value *max_pool(const Call *c) {
    Sliding s = pooling_of(c, c->x[0], c->variant);
    return largest_of(&s, c->x[0]).value;
}

static Value *max_pool_with_indices(const Call *c) {
    Sliding s = pooling_of(c, c->x[0], c->variant);
    Largest found = largest_of(&s, c->x[0]);
    yield(c, found.value);
    return found.place;
}

static int dims_of_kernel(const Call *c) {
    require(c, c->arg[1].count == 2 || c->arg[1].count == 3, "'kernel_size' needs 2 or 3 numbers");
    return c->arg[1].count;
}

/* An offset is a row-major place in the window, where an index is one in the plane. */
static Value *max_pool_with_offsets(const Call *c) {
    Value *x = c->x[0];
    Sliding s = pooling_of(c, x, dims_of_kernel(c));
    Largest found = largest_of(&s, x);
    Value *rest = found.place, *offset = t_number(rest, 0);
    Size weight = size_of(1);
    for (int dim = s.rank; dim-- > 0;) {
        Value *size = t_size(rest, x->shape[x->rank - s.rank + dim]);
        Value *along = dim ? t_binary(P_FMOD, rest, size) : rest;
        Value *from_start = t_sub(along, sliding_starts(&s, c->graph, dim));
        Value *steps = t_div(from_start, t_size(rest, s.dilation[dim]));
        offset = t_add(offset, t_mul(steps, t_size(rest, weight)));
        weight = size_mul(weight, s.kernel[dim]);
        rest = t_div(rest, size);
    }
    yield(c, found.value);
    return t_cast(offset, I8);
}

static Value *offsets_to_indices(const Call *c) {
    Sliding s = {dims_of_kernel(c)};
    Size sizes[MAX_SPATIAL], weight = size_of(1);
    Value *rest = t_cast(c->x[0], I64), *index = t_number(rest, 0);
    require(c, rest->rank >= s.rank, "needs at least rank %d", s.rank);
    sliding_arg(c, "kernel_size", s.rank, 1, NULL, s.kernel);
    sliding_arg(c, "input_size", s.rank, 1, NULL, sizes);
    sliding_read(c, &s, NULL);
    for (int dim = 0; dim < s.rank; dim++)
        s.count[dim] = rest->shape[rest->rank - s.rank + dim];
    for (int dim = s.rank; dim-- > 0;) {
        Value *kernel = t_size(rest, s.kernel[dim]);
        Value *steps = dim ? t_binary(P_FMOD, rest, kernel) : rest;
        Value *from_start = t_mul(steps, t_size(rest, s.dilation[dim]));
        Value *along = t_add(sliding_starts(&s, c->graph, dim), from_start);
        index = t_add(index, t_mul(along, t_size(rest, weight)));
        weight = size_mul(weight, sizes[dim]);
        rest = t_div(rest, kernel);
    }
    return index;
}

void require_indices_of(const Call *c, const Value *indices, const Value *values) {
    Shape own = value_shape(indices), wanted = value_shape(values);
    require(c, indices->dtype == I64 && shape_equal(&own, &wanted),
            "the indices must be i64 of shape %s, but are %s", shape_text(c->graph, &wanted),
            value_type_text(indices));
}

Value *largest_backward(const Call *c, const Size *counts, int64_t overlap) {
    Value *gradient = c->x[0], *input = c->x[1], *indices = c->x[param_place(c, "indices")];
    Shape pooled = resized_shape(input, c->variant, counts), shape = value_shape(input);
    require_gradient(c, gradient, &pooled);
    require_indices_of(c, indices, gradient);
    Value *terms = as_summands(gradient, c->dtype, overlap);
    return t_cast(scatter_in_planes(&shape, c->variant, terms, indices, P_ADD), c->dtype);
}

static Value *max_pool_backward(const Call *c) {
    Sliding s = pooling_of(c, c->x[1], c->variant);
    Value *sums = largest_backward(c, s.count, sliding_overlap(&s));
    return in_format(sums, is_channels_last_batch(c->x[1], s.rank));
}

/* Padding counts only if asked to, and what hangs over its end never does. */
static Value *window_sizes(const Call *c, Sliding s, const Value *x) {
    int divisor = param_place(c, "divisor_override");
    if (divisor >= 0 && is_given(c, divisor)) {
        require(c, int_arg(c, divisor) != 0, "the divisor cannot be 0");
        return t_size(x, c->arg[divisor].size);
    }
    Shape counted = shape_from(x->shape + x->rank - s.rank, s.rank);
    for (int dim = 0; arg_named(c, "count_include_pad").flag && dim < s.rank; dim++) {
        counted.dim[dim] = size_add(counted.dim[dim], size_mul(s.padding[dim], size_of(2)));
        s.padding[dim] = size_of(0);
    }
    Value *ones = flat_windows(&s, t_expand(t_number(x, 1), &counted), t_number(x, 0));
    return t_sum_away(ones, 1U << s.rank);
}

static Sliding averaging_of(const Call *c, const Value *x) {
    require(c, dtype_is_float(x->dtype) || x->dtype == I64, "is not defined for %s",
            dtype_name(x->dtype));
    return pooling_of(c, x, c->variant);
}

static Value *average_pool(const Call *c) {
    Sliding s = averaging_of(c, c->x[0]);
    Value *x = t_widen(c->x[0]);
    for (int dim = 0; s.rank == 3 && dim < 3; dim++)
        require(c, x->shape[x->rank - 3 + dim].value >= s.kernel[dim].value,
                "the input is smaller than the kernel");
    Value *sums = t_sum_away(flat_windows(&s, x, t_number(x, 0)), 1U << x->rank);
    return t_cast(t_div(sums, window_sizes(c, s, x)), c->dtype);
}

static Value *average_pool_backward(const Call *c) {
    Value *input = c->x[1];
    Sliding s = averaging_of(c, input);
    Shape shape = resized_shape(input, s.rank, s.count);
    require_gradient(c, c->x[0], &shape);
    Value *shares = t_div(t_widen(c->x[0]), window_sizes(c, s, t_widen(input)));
    shares = as_summands(shares, c->dtype, sliding_overlap(&s));
    for (int dim = 0; dim < s.rank; dim++)
        shape.dim[shape.rank++] = s.kernel[dim];
    Value *windows = t_expand(t_append_dims(shares, s.rank), &shape);
    Value *sums = sliding_fold(&s, windows, input->shape + input->rank - s.rank);
    return in_format(t_cast(sums, c->dtype), s.rank == 2 && is_channels_last_batch(input, 2));
}

#define WINDOW(n)                                                                                  \
    "(Tensor self, int[" #n "] kernel_size, int[" #n "] stride=[], int[" #n "] padding=[0], "
#define MAX_ARGS(n) WINDOW(n) "int[" #n "] dilation=[1], bool ceil_mode=false)"
#define MEAN_ARGS(n) WINDOW(n) "bool ceil_mode=false, bool count_include_pad=true"
#define DIVISOR ", int? divisor_override=none)"
#define BACKWARD(n)                                                                                \
    "(Tensor grad_output, Tensor self, int[" #n "] kernel_size, int[" #n "] stride, int[" #n       \
    "] padding, "
#define MAX_BACKWARD(n) BACKWARD(n) "int[" #n "] dilation, bool ceil_mode, Tensor indices)"
#define MEAN_BACKWARD(n)                                                                           \
    BACKWARD(n) "bool ceil_mode, bool count_include_pad, int? divisor_override)"

enum { REAL = OP_NO_BOOL | OP_NO_COMPLEX, POOLS = REAL | OP_KEEPS_FORMAT };

const OpRow pooling_ops[] = {
    {"max_pool1d" MAX_ARGS(1), max_pool, OP_FLOATS_ONLY, 1},
    {"max_pool2d" MAX_ARGS(2), max_pool, POOLS, 2},
    {"max_pool3d" MAX_ARGS(3), max_pool, POOLS, 3},
    {"max_pool1d_with_indices" MAX_ARGS(1), max_pool_with_indices, REAL, 1},
    {"max_pool2d_with_indices" MAX_ARGS(2), max_pool_with_indices, POOLS, 2},
    {"max_pool3d_with_indices" MAX_ARGS(3), max_pool_with_indices, POOLS, 3},
    {"max_pool2d_with_indices_backward" MAX_BACKWARD(2), max_pool_backward,
     OP_FLOATS_ONLY | OP_OWN_ORDER, 2},
    {"max_pool3d_with_indices_backward" MAX_BACKWARD(3), max_pool_backward,
     OP_FLOATS_ONLY | OP_OWN_ORDER, 3},
    {"prims._low_memory_max_pool_with_offsets(Tensor self, int[] kernel_size, int[] stride, int[] "
     "padding, int[] dilation, bool ceil_mode)",
     max_pool_with_offsets, POOLS},
    {"prims._low_memory_max_pool_offsets_to_indices(Tensor self, int[] kernel_size, int[] "
     "input_size, int[] stride, int[] padding, int[] dilation)",
     offsets_to_indices, POOLS | OP_NO_FLOAT},
    {"avg_pool1d" MEAN_ARGS(1) ")", average_pool, REAL, 1},
    {"avg_pool2d" MEAN_ARGS(2) DIVISOR, average_pool, POOLS, 2},
    {"avg_pool3d" MEAN_ARGS(3) DIVISOR, average_pool, REAL, 3},
    {"avg_pool2d_backward" MEAN_BACKWARD(2), average_pool_backward, REAL | OP_OWN_ORDER, 2},
    {"avg_pool3d_backward" MEAN_BACKWARD(3), average_pool_backward, REAL | OP_OWN_ORDER, 3},
    {0},
};
