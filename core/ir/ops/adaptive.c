/* adaptive.c: pooling to a given size, with windows placed to fit, and unpooling. The variant is
 * the number of spatial dims. */
#include "ir/ops/sliding.h"

/* The windows along one dim. Short ones repeat their last place. */
typedef struct Spans {
    Value *places, *is_inside; /* [windows, the longest length] */
    Value *lengths;            /* [windows] */
} Spans;

static Size longest_span(Size size, Size count) {
    Size quotient;
    if (size_divide_exactly(size, count, &quotient))
        return quotient;
    return size_min(size, size_offset(size_ceildiv(size, count), 1));
}

/* Window k runs from floor(k * size / count) to below ceil((k + 1) * size / count). */
static Spans spans_of(Graph *graph, Size size, Size count) {
    Value *k = t_unsqueeze(t_iota(graph, count), 1), *windows = t_size(k, count);
    Value *scaled = t_mul(k, t_size(k, size)), *first = t_div(scaled, windows);
    Value *last = t_div(t_add(scaled, t_size(k, size_offset(size, -1))), windows);
    Value *places = t_add(first, t_iota(graph, longest_span(size, count)));
    return (Spans){t_min(places, last), t_le(places, last),
                   t_squeeze(t_addn(t_sub(last, first), 1), 2)};
}

static int64_t spans_overlap(const Value *x, int spatial, const Size *counts) {
    Size overlap = size_of(1);
    for (int dim = 0; dim < spatial; dim++)
        overlap = size_mul(overlap, longest_span(counts[dim], x->shape[x->rank - spatial + dim]));
    return overlap.value;
}

/* Here the channels may be empty too. */
static void require_spatial_dims(const Call *c, const Value *x) {
    require(c, x->rank == c->variant + 1 || x->rank == c->variant + 2, "needs rank %d or %d",
            c->variant + 1, c->variant + 2);
    for (int dim = x->rank - c->variant; dim < x->rank; dim++)
        require(c, x->shape[dim].value > 0, "a spatial dim cannot be empty");
}

static void read_sizes(const Call *c, const char *name, int64_t least, Size *sizes) {
    require(c, arg_named(c, name).count == c->variant, "%s needs %d numbers", name, c->variant);
    sliding_arg(c, name, c->variant, least, NULL, sizes);
}

static Value *only_inside(const Spans *spans, Value *terms, int later_dims) {
    return t_where(t_append_dims(spans->is_inside, later_dims), terms, t_number(terms, 0));
}

static Value *per_element(const Spans *spans, Value *x, int later_dims) {
    return t_div(x, t_append_dims(t_cast(spans->lengths, x->dtype), later_dims));
}

/* For volumes, eager on a CPU sums and then divides by each length in the tensor's dtype. */
static int64_t roundings_of_mean(const Call *c, const Size *counts) {
    const Value *x = c->x[0];
    Size elements = size_of(1);
    if (c->variant < 3)
        return 0;
    for (int dim = 0; dim < 3; dim++)
        elements = size_mul(elements, longest_span(x->shape[x->rank - 3 + dim], counts[dim]));
    return size_offset(elements, 3).value;
}

static Value *adaptive_average_pool(const Call *c) {
    Size counts[MAX_SPATIAL];
    require_spatial_dims(c, c->x[0]);
    read_sizes(c, "output_size", 0, counts);
    Shape shape = resized_shape(c->x[0], c->variant, counts);
    if (shape_count(&shape).value == 0)
        return zeros_of(c->x[0], &shape);
    Value *x = as_summands(c->x[0], c->dtype, roundings_of_mean(c, counts));
    for (int later = 0; later < c->variant; later++) {
        int dim = x->rank - 1 - later;
        Spans spans = spans_of(c->graph, x->shape[dim], shape.dim[dim]);
        Value *terms = only_inside(&spans, pick_along(x, dim, spans.places), later);
        x = per_element(&spans, t_sum_away(terms, 2U << dim), later);
    }
    return t_cast(x, c->dtype);
}

/* The sizes of the planes that the first argument, a gradient, belongs to. */
static const Size *pooled_sizes(const Call *c) {
    require_spatial_dims(c, c->x[1]);
    require_rank(c, 0, c->x[1]->rank);
    require_spatial_dims(c, c->x[0]);
    return c->x[0]->shape + c->x[0]->rank - c->variant;
}

static Value *adaptive_average_pool_backward(const Call *c) {
    Value *input = c->x[1];
    const Size *counts = pooled_sizes(c);
    Shape pooled = resized_shape(input, c->variant, counts);
    require_gradient(c, c->x[0], &pooled);
    int64_t overlap = spans_overlap(input, c->variant, counts);
    Value *x = as_summands(c->x[0], c->dtype, overlap + c->variant);
    for (int later = 0; later < c->variant; later++) {
        int dim = x->rank - 1 - later;
        Spans spans = spans_of(c->graph, input->shape[dim], x->shape[dim]);
        Value *shares = t_unsqueeze(per_element(&spans, x, later), dim + 1);
        x = add_along(only_inside(&spans, shares, later), dim, spans.places, input->shape[dim]);
    }
    return in_format(t_cast(x, c->dtype), c->variant == 2 && is_channels_last_batch(input, 2));
}

/* `spans[dim]` holds places along that dim: [perhaps the leading dims of x, windows, length]. */
static Value *yield_largest(const Call *c, Value *const *spans) {
    Value *x = t_widen(c->x[0]), *places = t_number(spans[0], 0);
    int spatial = c->variant, leading = x->rank - spatial;
    for (int dim = 0; dim < spatial; dim++) {
        Value *along = spans[dim];
        int windows = along->rank - 2;
        for (int other = 0; other < 2 * spatial; other++)
            if (other % spatial != dim)
                along = t_unsqueeze(along, windows + other);
        places = t_add(t_mul(places, t_size(places, x->shape[leading + dim])), along);
    }
    places = merge_last_dims(places, spatial);
    Shape shape = value_shape(x);
    shape.dim[shape.rank++] = size_of(1);
    Value *indices[MAX_RANK];
    for (int dim = 0; dim <= leading; dim++)
        indices[dim] = dim < leading ? t_positions(c->graph, &shape, dim) : places;
    Largest found = largest_in_windows(t_gather(merge_last_dims(x, spatial), indices), places);
    yield(c, t_cast(found.value, c->dtype));
    return found.place;
}

static Value *adaptive_max_pool(const Call *c) {
    Value *x = c->x[0], *spans[MAX_SPATIAL] = {0};
    Size counts[MAX_SPATIAL];
    require_spatial_dims(c, x);
    require(c, x->shape[1].value > 0, "only the batch may be empty");
    read_sizes(c, "output_size", 0, counts);
    for (int dim = 0; dim < c->variant; dim++) {
        Size size = x->shape[x->rank - c->variant + dim];
        spans[dim] = counts[dim].value ? spans_of(c->graph, size, counts[dim]).places
                                       : t_unsqueeze(t_iota(c->graph, counts[dim]), 1);
    }
    return yield_largest(c, spans);
}

static Value *adaptive_max_pool_backward(const Call *c) {
    const Size *counts = pooled_sizes(c);
    Value *sums = largest_backward(c, counts, spans_overlap(c->x[1], c->variant, counts));
    return in_format(sums, c->variant == 2 && is_channels_last_batch(c->x[1], 2));
}

/* Windows start at about equal steps, shifted by the plane's sample; the last ends with the dim.
 * Eager on a CPU works this out in the tensor's dtype. */
static Value *fractional_spans(Value *sample, Size size, Size kernel, Size count) {
    DType dtype = sample->dtype;
    Size room = size_sub(size, kernel), steps = size_offset(count, -1);
    Value *shift = t_widen(sample), *k = t_iota(sample->graph, count);
    Value *distance = t_may_round(t_size(shift, room), dtype);
    Value *gaps = t_may_round(t_size(shift, size_max(steps, size_of(1))), dtype);
    Value *step = t_may_round(t_div(distance, gaps), dtype);
    Value *shifted = t_may_round(t_add(t_may_round(t_cast(k, shift->dtype), dtype), shift), dtype);
    Value *start = t_sub(t_cast(t_may_round(t_mul(shifted, step), dtype), I64),
                         t_cast(t_may_round(t_mul(shift, step), dtype), I64));
    start = t_where(t_eq(k, t_size(k, steps)), t_size(k, room),
                    clamp_place(start, size_offset(room, 1)));
    return t_add(t_append_dims(start, 1), t_iota(sample->graph, kernel));
}

/* [the leading dims of the input, spatial dims] */
static Value *samples_of(const Call *c) {
    Value *x = c->x[0], *samples = c->x[3];
    bool is_batch = x->rank == c->variant + 2;
    require_same_dtypes(c, x, samples);
    require_rank(c, 3, 3);
    require(c,
            samples->shape[0].value >= (is_batch ? x->shape[0].value : 1) &&
                samples->shape[1].value == x->shape[is_batch].value &&
                samples->shape[2].value == c->variant,
            "needs %d random samples for each plane", c->variant);
    return is_batch ? t_narrow(samples, 0, size_of(0), x->shape[0])
                    : t_select(samples, 0, size_of(0));
}

static Value *fractional_max_pool(const Call *c) {
    Value *x = c->x[0], *spans[MAX_SPATIAL] = {0};
    Size kernel[MAX_SPATIAL], counts[MAX_SPATIAL];
    require_planes(c, x, c->variant);
    read_sizes(c, "kernel_size", 1, kernel);
    read_sizes(c, "output_size", 0, counts);
    Value *samples = samples_of(c);
    for (int dim = 0; dim < c->variant; dim++) {
        Size size = x->shape[x->rank - c->variant + dim];
        require(c,
                kernel[dim].value <= size.value &&
                    counts[dim].value + kernel[dim].value - 1 <= size.value - (c->variant == 3),
                "the kernel and the output size are too large for the input");
        int own = c->variant == 2 ? 1 - dim : dim; /* for images, the width's sample is first */
        Value *sample = t_narrow(samples, samples->rank - 1, size_of(own), size_of(1));
        spans[dim] = fractional_spans(sample, size, kernel[dim], counts[dim]);
    }
    return yield_largest(c, spans);
}

static Value *fractional_max_pool_backward(const Call *c) {
    Shape kernel = {c->variant};
    Size counts[MAX_SPATIAL];
    require_planes(c, c->x[1], c->variant);
    read_sizes(c, "kernel_size", 1, kernel.dim);
    read_sizes(c, "output_size", 0, counts);
    return largest_backward(c, counts, shape_count(&kernel).value);
}

static Value *max_unpool(const Call *c) {
    Value *x = c->x[0];
    Size sizes[MAX_SPATIAL];
    require_spatial_dims(c, x);
    require(c, x->shape[1].value > 0, "only the batch may be empty");
    require_indices_of(c, c->x[1], x);
    if (c->variant == 3) { /* checked, though they have no effect */
        read_sizes(c, "stride", 1, sizes);
        read_sizes(c, "padding", INT32_MIN, sizes);
    }
    read_sizes(c, "output_size", 0, sizes);
    Shape shape = resized_shape(x, c->variant, sizes);
    Value *planes = scatter_in_planes(&shape, c->variant, x, c->x[1], P_COPY);
    return in_format(planes, c->variant == 2 && is_channels_last_batch(x, 2));
}

#define TO_SIZE(n) "(Tensor self, int[" #n "] output_size)"
#define BACKWARD "_backward(Tensor grad_output, Tensor self"
#define FRACTIONS(n) ", int[" #n "] kernel_size, int[" #n "] output_size, Tensor "

enum {
    FLOATS_IN_FORMAT = OP_FLOATS_ONLY | OP_KEEPS_FORMAT,
    FLOATS_IN_ORDER = OP_FLOATS_ONLY | OP_OWN_ORDER
};

const OpRow adaptive_ops[] = {
    {"adaptive_avg_pool1d" TO_SIZE(1), adaptive_average_pool, OP_FLOATS_ONLY, 1},
    {"_adaptive_avg_pool2d" TO_SIZE(2), adaptive_average_pool, FLOATS_IN_FORMAT, 2},
    {"_adaptive_avg_pool3d" TO_SIZE(3), adaptive_average_pool, OP_FLOATS_ONLY, 3},
    {"adaptive_avg_pool2d = _adaptive_avg_pool2d"},
    {"adaptive_avg_pool3d = _adaptive_avg_pool3d"},
    {"_adaptive_avg_pool2d" BACKWARD ")", adaptive_average_pool_backward, FLOATS_IN_ORDER, 2},
    {"_adaptive_avg_pool3d" BACKWARD ")", adaptive_average_pool_backward, FLOATS_IN_ORDER, 3},
    {"adaptive_max_pool1d" TO_SIZE(1), adaptive_max_pool, OP_FLOATS_ONLY, 1},
    {"adaptive_max_pool2d" TO_SIZE(2), adaptive_max_pool, FLOATS_IN_FORMAT, 2},
    {"adaptive_max_pool3d" TO_SIZE(3), adaptive_max_pool, OP_FLOATS_ONLY, 3},
    {"adaptive_max_pool2d" BACKWARD ", Tensor indices)", adaptive_max_pool_backward,
     FLOATS_IN_ORDER, 2},
    {"adaptive_max_pool3d" BACKWARD ", Tensor indices)", adaptive_max_pool_backward,
     FLOATS_IN_ORDER, 3},
    {"fractional_max_pool2d(Tensor self" FRACTIONS(2) "random_samples)", fractional_max_pool,
     OP_FLOATS_ONLY, 2},
    {"fractional_max_pool3d(Tensor self" FRACTIONS(3) "random_samples)", fractional_max_pool,
     OP_FLOATS_ONLY, 3},
    {"fractional_max_pool2d" BACKWARD FRACTIONS(2) "indices)", fractional_max_pool_backward,
     OP_FLOATS_ONLY, 2},
    {"fractional_max_pool3d" BACKWARD FRACTIONS(3) "indices)", fractional_max_pool_backward,
     OP_FLOATS_ONLY, 3},
    {"max_unpool2d(Tensor self, Tensor indices, int[2] output_size)", max_unpool, FLOATS_IN_ORDER,
     2},
    {"max_unpool3d(Tensor self, Tensor indices, int[3] output_size, int[3] stride, int[3] padding)",
     max_unpool, FLOATS_IN_ORDER, 3},
    {0},
};
