/* pooling.c: maxima and means over windows. The variant is the number of dims pooled. */
#include "ir/ops/sliding.h"

#include <math.h>

static Sliding pooling_of(const Call *c, const Value *x) {
    Sliding s = {c->variant};
    require(c, x->rank == s.rank + 1 || x->rank == s.rank + 2, "needs rank %d or %d", s.rank + 1,
            s.rank + 2);
    require(c, x->rank > s.rank + 1 || x->shape[0].value > 0, "only the batch may be empty");
    for (int dim = 1; dim < x->rank; dim++)
        require(c, x->shape[dim].value > 0, "only the batch may be empty");
    sliding_arg(c, "kernel_size", s.rank, 1, NULL, s.kernel);
    sliding_read(c, &s, s.kernel);
    for (int dim = 0; dim < s.rank; dim++)
        require(c, s.padding[dim].value <= s.kernel[dim].value / 2,
                "the padding may be at most half the kernel");
    sliding_count(c, &s, x, c->arg[param_place(c, "ceil_mode")].flag);
    return s;
}

/* Each window as one last dim. */
static Value *flat_windows(const Sliding *s, Value *x, Value *fill) {
    Value *windows = sliding_windows(s, x, fill);
    Shape shape = shape_from(windows->shape, x->rank), kernel = shape_from(s->kernel, s->rank);
    shape.dim[shape.rank++] = shape_count(&kernel);
    return t_reshape(windows, &shape);
}

static Value *spatial_addresses(const Value *x, int rank) {
    Shape plane = shape_from(x->shape + x->rank - rank, rank);
    return t_reshape(t_iota(x->graph, shape_count(&plane)), &plane);
}

/* Eager takes the first largest element but the last NaN, and never the padding. */
static Value *max_pool(const Call *c) {
    Sliding s = pooling_of(c, c->x[0]);
    Value *x = t_widen(c->x[0]), *addresses = spatial_addresses(x, s.rank);
    Value *values = flat_windows(&s, x, t_number(x, -INFINITY));
    Shape shape = value_shape(values);
    Value *places = t_expand(flat_windows(&s, addresses, t_number(addresses, -1)), &shape);
    DimSet last = 1U << x->rank;
    Value *largest = t_reduce(values, P_MAX, last);
    Value *chosen = t_take_along(places, t_argmax(values, x->rank), x->rank);
    Value *first_inside =
        t_take_along(places, t_argmax(t_cast(t_gen(places, 0), U8), x->rank), x->rank);
    Value *last_nan =
        t_reduce(t_where(t_is_nan(values), places, t_number(places, -1)), P_MAX, last);
    chosen = t_where(t_is_nan(largest), last_nan, t_where(t_ltn(chosen, 0), first_inside, chosen));
    yield(c, t_cast(t_squeeze(largest, last), c->dtype));
    return t_squeeze(chosen, last);
}

/* The leading dims as one, and the spatial ones as another. */
static Value *as_planes(Value *x, int rank) {
    Shape shape = value_shape(x);
    DimSet leading = dims_below(x->rank - rank);
    Shape planes = SHAPE(shape_count_in(&shape, leading), shape_count_in(&shape, ~leading));
    return t_reshape(x, &planes);
}

/* Adds each gradient to the element of its plane that `places` names. */
static Value *gather_backward(const Value *input, Value *gradients, Value *places, int rank) {
    Shape shape = value_shape(input);
    Value *zeros = as_planes(t_expand(t_number(gradients, 0), &shape), rank);
    Shape written = value_shape(places);
    Value *indices[] = {t_positions(input->graph, &written, 0), places};
    return t_reshape(t_scatter(zeros, indices, gradients, P_ADD, 2), &shape);
}

static Value *max_pool_backward(const Call *c) {
    Sliding s = pooling_of(c, c->x[1]);
    Shape given = value_shape(c->x[0]), chosen = value_shape(c->x[7]);
    require(c, shape_equal(&given, &chosen) && given.rank == c->x[1]->rank,
            "the gradient and the indices differ in shape");
    return gather_backward(c->x[1], as_planes(c->x[0], s.rank), as_planes(c->x[7], s.rank), s.rank);
}

/* Padding counts only if asked to, and what hangs over its end never does. */
static Value *window_sizes(const Call *c, Sliding s, const Value *x) {
    int divisor = param_place(c, "divisor_override");
    if (is_given(c, divisor)) {
        require(c, int_arg(c, divisor) != 0, "the divisor cannot be 0");
        return t_size(x, c->arg[divisor].size);
    }
    Shape counted = shape_from(x->shape + x->rank - s.rank, s.rank);
    for (int dim = 0; c->arg[param_place(c, "count_include_pad")].flag && dim < s.rank; dim++) {
        counted.dim[dim] = size_add(counted.dim[dim], size_mul(s.padding[dim], size_of(2)));
        s.padding[dim] = size_of(0);
    }
    Value *ones = flat_windows(&s, t_expand(t_number(x, 1), &counted), t_number(x, 0));
    return t_sum_away(ones, 1U << s.rank);
}

static Value *average_pool(const Call *c) {
    Sliding s = pooling_of(c, c->x[0]);
    Value *x = t_widen(c->x[0]);
    Value *sums = t_sum_away(flat_windows(&s, x, t_number(x, 0)), 1U << x->rank);
    return t_cast(t_div(sums, window_sizes(c, s, x)), c->dtype);
}

/* Shares that fall on padding go to the first element, as zeros. */
static Value *average_pool_backward(const Call *c) {
    Sliding s = pooling_of(c, c->x[1]);
    Value *gradient = t_widen(c->x[0]), *addresses = spatial_addresses(c->x[1], s.rank);
    Value *places = flat_windows(&s, addresses, t_number(addresses, -1));
    Value *each =
        t_unsqueeze(t_div(gradient, window_sizes(c, s, t_widen(c->x[1]))), gradient->rank);
    Value *shares = t_where(t_ltn(places, 0), t_number(each, 0), each);
    Shape shape = value_shape(shares);
    places = as_planes(t_expand(t_maxn(places, 0), &shape), s.rank + 1);
    return t_cast(gather_backward(c->x[1], as_planes(shares, s.rank + 1), places, s.rank),
                  c->dtype);
}

/* Window k runs from floor(k * size / count) to below ceil((k + 1) * size / count). */
static Value *adaptive_mean(Value *x, int dim, Size count) {
    x = t_unsqueeze(t_move_dim(x, dim, x->rank - 1), x->rank - 1);
    Size size = x->shape[x->rank - 1];
    Value *k = t_unsqueeze(t_iota(x->graph, count), 1), *place = t_iota(x->graph, size);
    Value *windows = t_size(k, count), *elements = t_size(k, size);
    Value *is_inside = t_and(t_lt(t_mul(k, elements), t_mul(t_addn(place, 1), windows)),
                             t_lt(t_mul(place, windows), t_mul(t_addn(k, 1), elements)));
    DimSet last = 1U << (x->rank - 1);
    Value *sums = t_reduce(t_where(is_inside, x, t_number(x, 0)), P_ADD, last);
    Value *means = t_squeeze(t_div(sums, t_reduce(t_cast(is_inside, x->dtype), P_ADD, 2)), last);
    return t_move_dim(means, means->rank - 1, dim);
}

static Value *adaptive_average_pool(const Call *c) {
    Value *x = t_widen(c->x[0]);
    Size counts[MAX_SPATIAL];
    require(c, x->rank == c->variant + 1 || x->rank == c->variant + 2, "needs rank %d or %d",
            c->variant + 1, c->variant + 2);
    require(c, c->arg[1].count == c->variant, "output_size needs %d numbers", c->variant);
    sliding_arg(c, "output_size", c->variant, 0, NULL, counts);
    for (int dim = x->rank - c->variant; dim < x->rank; dim++) {
        require(c, x->shape[dim].value > 0, "only the batch may be empty");
        x = adaptive_mean(x, dim, counts[dim - (x->rank - c->variant)]);
    }
    return t_cast(x, c->dtype);
}

#define MAX_ARGS(n)                                                                                \
    "(Tensor self, int[" #n "] kernel_size, int[" #n "] stride=[], int[" #n                        \
    "] padding=[0], int[" #n "] dilation=[1], bool ceil_mode=false)"
#define MEAN_ARGS(n)                                                                               \
    "(Tensor self, int[" #n "] kernel_size, int[" #n "] stride=[], int[" #n                        \
    "] padding=[0], bool ceil_mode=false, bool count_include_pad=true, int? "                      \
    "divisor_override=none)"
#define BACKWARD                                                                                   \
    "(Tensor grad_output, Tensor self, int[] kernel_size, int[] stride, int[] padding, "
#define MAX_BACKWARD BACKWARD "int[] dilation, bool ceil_mode, Tensor indices)"
#define MEAN_BACKWARD BACKWARD "bool ceil_mode, bool count_include_pad, int? divisor_override)"

enum { POOLS = OP_FLOATS_ONLY | OP_KEEPS_FORMAT };

const OpRow pooling_ops[] = {
    {"max_pool2d_with_indices" MAX_ARGS(2), max_pool, POOLS, 2},
    {"max_pool3d_with_indices" MAX_ARGS(3), max_pool, POOLS, 3},
    {"max_pool2d_with_indices_backward" MAX_BACKWARD, max_pool_backward, POOLS, 2},
    {"max_pool3d_with_indices_backward" MAX_BACKWARD, max_pool_backward, POOLS, 3},
    {"avg_pool2d" MEAN_ARGS(2), average_pool, POOLS, 2},
    {"avg_pool3d" MEAN_ARGS(3), average_pool, POOLS, 3},
    {"avg_pool2d_backward" MEAN_BACKWARD, average_pool_backward, POOLS, 2},
    {"avg_pool3d_backward" MEAN_BACKWARD, average_pool_backward, POOLS, 3},
    {"_adaptive_avg_pool2d(Tensor self, int[2] output_size)", adaptive_average_pool, POOLS, 2},
    {"_adaptive_avg_pool3d(Tensor self, int[3] output_size)", adaptive_average_pool, POOLS, 3},
    {0},
};
