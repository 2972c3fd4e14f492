/* grid.c: images sampled at coordinates that a grid gives, from -1 to 1 across the image.
 * Eager on a CPU rounds every step to the tensors' dtype. */
#include "ir/ops/interpolation.h"
#include "ir/pointwise.h"

typedef enum { ZEROS, BORDER, REFLECTION } Outside;

typedef struct Sampling {
    int dims;
    Filter filter;
    Outside outside;
    bool aligns_corners;
    DType dtype;
    Value *input, *grid;
    Shape result;
} Sampling;

/* Along one dim, in elements. */
typedef struct Coordinate {
    Value *at, *slope; /* the slope is with respect to the grid */
    Value *turns;      /* about how often the reflected image repeats before it */
} Coordinate;

/* All broadcast to [batch, channels, points, the taps of each dim]. */
typedef struct Stencil {
    Value *indices[2 + MAX_SPATIAL];
    Value *weights[MAX_SPATIAL], *slopes[MAX_SPATIAL];
    Value *is_read, *is_inside, *is_lost;
} Stencil;

static Sampling sampling_of(const Call *c, int first) {
    Value *input = c->x[first], *grid = c->x[first + 1];
    int64_t filter = int_arg(c, first + 2), outside = int_arg(c, first + 3);
    int dims = c->variant ? c->variant : input->rank == 5 ? 3 : 2;
    require_rank(c, first, dims + 2);
    require_rank(c, first + 1, dims + 2);
    require_same_dtypes(c, input, grid);
    require(c, grid->shape[0].value == input->shape[0].value && grid->shape[dims + 1].value == dims,
            "the grid needs the input's batch size, and %d coordinates for each point", dims);
    require(c, filter >= LINEAR && filter <= (dims == 2 ? CUBIC : NEAREST),
            "there is no such interpolation_mode for %d dims", dims);
    require(c, outside >= ZEROS && outside <= REFLECTION, "there is no such padding_mode");
    for (int dim = 2; dim < input->rank; dim++)
        require(c, input->shape[dim].value > 0, "a spatial dim cannot be empty");
    return (Sampling){dims,
                      (Filter)filter,
                      (Outside)outside,
                      c->arg[first + 4].flag,
                      c->dtype,
                      input,
                      grid,
                      resized_shape(input, dims, grid->shape + 1)};
}

/* From the first mirror to the second. */
static Size span_of(const Sampling *s, Size size) {
    return size_offset(size, -s->aligns_corners);
}

/* Any number of turns within 1 of the true one gives the same result. */
static void reflect(const Sampling *s, Coordinate *p, Size size, DType steps) {
    Value *span = t_size(p->at, span_of(s, size)), *period = t_muln(span, 2);
    double edge = s->aligns_corners ? 0 : 0.5;
    Value *from_edge = t_may_round(t_addn(p->at, edge), steps);
    if (!p->turns)
        p->turns = anchor_near(t_div(from_edge, period));
    Value *rest = t_sub(from_edge, t_mul(t_cast(p->turns, span->dtype), period));
    Value *beyond = t_sub(t_abs(rest), span);
    p->at = t_may_round(t_subn(t_may_round(t_sub(span, t_abs(beyond)), steps), edge), steps);
    p->slope = t_negate_where(t_gtn(beyond, 0), t_negate_where(t_ltn(rest, 0), p->slope));
}

/* The cubic leaves its coordinate outside the image, and moves each tap instead. */
static Coordinate locate(const Sampling *s, Value *given, Size size, Value *turns) {
    DType steps = given->dtype;
    Value *x = t_widen(given);
    Value *half_span = t_muln(t_may_round(t_size(x, span_of(s, size)), steps), 0.5);
    Value *scaled = t_may_round(t_mul(t_may_round(t_addn(x, 1), steps), half_span), steps);
    Coordinate p = {s->aligns_corners ? scaled : t_may_round(t_subn(scaled, 0.5), steps), half_span,
                    turns};
    if (s->outside == ZEROS || s->filter == CUBIC)
        return p;
    if (s->outside == REFLECTION && size.value > 1)
        reflect(s, &p, size, steps);
    Value *last = t_may_round(t_size(x, size_offset(size, -1)), steps);
    p.slope = t_where(t_and(t_gtn(p.at, 0), t_lt(p.at, last)), p.slope, t_number(x, 0));
    p.at = t_min(t_maxn(p.at, 0), last);
    return p;
}

static Value *moved_inside(const Sampling *s, Value *place, Size size) {
    if (s->outside != REFLECTION || s->filter != CUBIC || size.value == 1)
        return clamp_place(place, size);
    Value *period = t_size(place, size_mul(span_of(s, size), size_of(2)));
    Value *mirror = t_subn(period, !s->aligns_corners);
    Value *phase = t_binary(P_FMOD, t_add(t_binary(P_FMOD, place, period), period), period);
    return t_min(phase, t_sub(mirror, phase));
}

static Taps taps_at(const Sampling *s, Value *coordinate, Value *anchor) {
    Taps taps = taps_around(s->filter, coordinate, anchor, NULL, size_of(1));
    if (s->filter == NEAREST) {
        Value *nearest = t_append_dims(t_unary(P_ROUND, coordinate), 1);
        taps.is_read = t_eq(nearest, t_cast(taps.places, nearest->dtype));
    }
    return taps;
}

/* From [batch, points, taps], with the taps as those of `dim`. */
static Value *in_stencil(const Sampling *s, Value *x, int dim) {
    x = t_append_dims(t_unsqueeze(x, 1), s->dims - 1);
    return t_move_dim(x, 3, 3 + dim);
}

/* A point is lost if its coordinate is not finite, or so coarse that the taps may miss it. */
static void add_dim(const Sampling *s, Stencil *stencil, int dim) {
    Size size = s->input->shape[2 + dim];
    Value *own = t_select(s->grid, s->dims + 1, size_of(s->dims - 1 - dim));
    Value *given = merge_last_dims(own, s->dims);
    Coordinate guide = locate(s, t_cast(given, F64), size, NULL);
    Coordinate p = locate(s, given, size, guide.turns);
    Value *anchor = anchor_near(guide.at);
    Taps taps = taps_at(s, p.at, anchor);
    Value *is_near = t_ltn(t_abs(t_sub(p.at, t_cast(anchor, p.at->dtype))), 1);
    Value *is_lost = t_or(t_not(is_near), has_non_finite(given, 0));
    stencil->is_lost = t_or(stencil->is_lost, t_unsqueeze(is_lost, 1));
    stencil->is_read = t_and(stencil->is_read, in_stencil(s, taps.is_read, dim));
    if (s->outside == ZEROS || s->filter != CUBIC)
        stencil->is_inside =
            t_and(stencil->is_inside, in_stencil(s, is_place_inside(taps.places, size), dim));
    stencil->indices[2 + dim] = in_stencil(s, moved_inside(s, taps.places, size), dim);
    if (s->filter == NEAREST)
        return;
    stencil->weights[dim] = in_stencil(s, filter_weight(s->filter, taps.distances, s->dtype), dim);
    Value *slopes = filter_slope(s->filter, taps.distances, s->dtype);
    stencil->slopes[dim] = in_stencil(s, t_mul(slopes, t_append_dims(p.slope, 1)), dim);
}

static Stencil stencil_of(const Sampling *s) {
    Graph *graph = s->input->graph;
    Value *yes = t_const(graph, arg_bool(true), BOOL);
    Stencil stencil = {.is_read = yes, .is_inside = yes, .is_lost = t_not(yes)};
    for (int dim = 0; dim < 2; dim++)
        stencil.indices[dim] =
            t_append_dims(t_iota(graph, s->input->shape[dim]), s->dims + 2 - dim);
    for (int dim = 0; dim < s->dims; dim++)
        add_dim(s, &stencil, dim);
    return stencil;
}

/* Multiplies by each dim's weight, but by the slope for the dim `differentiated`. */
static Value *weighted(const Sampling *s, const Stencil *stencil, Value *x, int differentiated) {
    for (int dim = 0; dim < s->dims && s->filter != NEAREST; dim++)
        x = t_mul(x, dim == differentiated ? stencil->slopes[dim] : stencil->weights[dim]);
    return t_where(stencil->is_read, x, t_number(x, 0));
}

static Value *fetch(const Sampling *s, const Stencil *stencil) {
    Value *x = t_widen(t_gather(s->input, stencil->indices));
    return t_where(stencil->is_inside, x, t_number(x, 0));
}

static int64_t taps_of_point(const Sampling *s) {
    return s->filter == NEAREST ? 1 : s->filter == CUBIC ? 16 : 1 << s->dims;
}

static DimSet tap_dims(const Sampling *s) {
    return dims_below(s->dims) << 3;
}

static Value *grid_sample(const Call *c) {
    Sampling s = sampling_of(c, 0);
    Stencil stencil = stencil_of(&s);
    Value *terms = weighted(&s, &stencil, fetch(&s, &stencil), -1);
    Value *sums = t_sum_away(as_summands(terms, s.dtype, taps_of_point(&s) + s.dims), tap_dims(&s));
    return t_cast(t_reshape(t_open_where(stencil.is_lost, sums), &s.result), s.dtype);
}

static Value *input_gradient(const Sampling *s, const Stencil *stencil, Value *gradient) {
    Shape shape = value_shape(s->input);
    int64_t points = gradient->shape[2].value;
    int64_t uses = s->filter == CUBIC && s->outside != ZEROS ? points * taps_of_point(s) : points;
    Value *shares = weighted(s, stencil, gradient, -1);
    shares = t_where(stencil->is_inside, shares, t_number(shares, 0));
    Value *sums = t_scatter(zeros_of(shares, &shape), stencil->indices,
                            as_summands(shares, s->dtype, uses + s->dims), P_ADD, tap_dims(s) | 4);
    Value *is_lost = t_append_dims(t_reduce(stencil->is_lost, P_ADD, 4), s->dims - 1);
    return t_cast(t_open_where(is_lost, sums), s->dtype);
}

/* Kernels differ in which terms they sum before they multiply by an infinite gradient. */
static Value *grid_gradient(const Sampling *s, const Stencil *stencil, Value *gradient) {
    Shape shape = value_shape(s->grid);
    if (s->filter == NEAREST)
        return zeros_of(s->grid, &shape);
    Value *products = t_mul(fetch(s, stencil), gradient), *parts[MAX_SPATIAL];
    Value *is_open = t_or(stencil->is_lost, t_squeeze(has_non_finite(gradient, 2), tap_dims(s)));
    int64_t roundings = s->input->shape[1].value * taps_of_point(s) + s->dims + 2;
    for (int dim = 0; dim < s->dims; dim++) {
        Value *terms = as_summands(weighted(s, stencil, products, dim), s->dtype, roundings);
        Value *sums = t_squeeze(t_reduce(terms, P_ADD, tap_dims(s) | 2), tap_dims(s));
        parts[s->dims - 1 - dim] = t_transpose(t_open_where(is_open, sums), 1, 2);
    }
    return t_cast(t_reshape(t_cat(parts, s->dims, 2), &shape), s->dtype);
}

/* The grid's gradient comes whatever the mask says. */
static Value *grid_sample_backward(const Call *c) {
    Sampling s = sampling_of(c, 1);
    require_gradient(c, c->x[0], &s.result);
    Stencil stencil = stencil_of(&s);
    Value *gradient = t_append_dims(merge_last_dims(t_widen(c->x[0]), s.dims), s.dims);
    if (is_result_wanted(c, 0))
        yield(c, input_gradient(&s, &stencil, gradient));
    return grid_gradient(&s, &stencil, gradient);
}

static Value *cudnn_grid_sample(const Call *c) {
    return T_CALL(c, "grid_sampler_2d", c->arg[0], c->arg[1], arg_int(LINEAR), arg_int(ZEROS),
                  arg_bool(true));
}

static Value *cudnn_grid_sample_backward(const Call *c) {
    const Arg both[] = {arg_bool(true), arg_bool(true)};
    ValueList gradients =
        T_CALL_ALL(c, "grid_sampler_2d_backward", c->arg[2], c->arg[0], c->arg[1], arg_int(LINEAR),
                   arg_int(ZEROS), arg_bool(true), arg_list(both, 2));
    yield(c, gradients.items[0]);
    return gradients.items[1];
}

#define SAMPLING                                                                                   \
    "Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners"
#define BACKWARD                                                                                   \
    "_backward(Tensor grad_output, " SAMPLING ", bool[] output_mask)", grid_sample_backward,       \
        OP_FLOATS_ONLY | OP_MASKS_RESULTS

const OpRow grid_ops[] = {
    {"grid_sampler(" SAMPLING ")", grid_sample, OP_FLOATS_ONLY},
    {"grid_sampler_2d(" SAMPLING ")", grid_sample, OP_FLOATS_ONLY, 2},
    {"grid_sampler_3d(" SAMPLING ")", grid_sample, OP_FLOATS_ONLY, 3},
    {"grid_sampler_2d" BACKWARD, 2},
    {"grid_sampler_3d" BACKWARD, 3},
    {"cudnn_grid_sampler(Tensor self, Tensor grid)", cudnn_grid_sample},
    {"cudnn_grid_sampler_backward(Tensor self, Tensor grid, Tensor grad_output)",
     cudnn_grid_sample_backward},
    {0},
};
