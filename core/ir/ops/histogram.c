/* histogram.c: counting the values that fall into each of some bins. */
#include "ir/ops/fold.h"

#include <math.h>

/* A vector with the total weight of each bin. What is not inside goes to a spare one. */
static Value *tally(Value *bins, Value *is_inside, Value *weights, Size count) {
    Shape room = SHAPE(size_offset(count, 1));
    Value *slots = t_where(is_inside, bins, t_size(bins, count));
    Value *totals = t_scatter(t_expand(t_number(weights, 0), &room), &slots, weights, P_ADD, 1);
    return t_narrow(totals, 0, size_of(0), count);
}

static Value *extreme_of(Value *vector, Prim choose) {
    return t_squeeze(t_reduce(vector, choose, 1), 1);
}

static Value *bincount(const Call *c) {
    Value *weights = c->x[1], *bins = t_cast(c->x[0], I64);
    Shape least = SHAPE(c->arg[2].size);
    require_rank(c, 0, 1);
    require(c, least.dim[0].value >= 0, "minlength cannot be negative");
    if (bins->shape[0].value == 0)
        return t_expand(t_number(bins, 0), &least);
    require(c, !weights || (weights->rank == 1 && weights->shape[0].value == bins->shape[0].value),
            "needs one weight for each element");
    bins = t_check(bins, t_gen(bins, 0), "cannot count a negative integer");
    Value *count = t_max(t_addn(extreme_of(bins, P_MAX), 1), t_size(bins, least.dim[0]));
    Size length = found_size(c, &count);
    weights = weights ? t_cast(weights, weights->dtype == F32 ? F32 : F64) : t_number(bins, 1);
    return tally(bins, t_lt(bins, count), weights, length);
}

typedef struct Span {
    Value *low, *high; /* f64 of rank 0 */
} Span;

static Span span_of_data(Value *vector) {
    Value *low = t_cast(extreme_of(t_widen(vector), P_MIN), F64);
    return (Span){low, t_cast(extreme_of(t_widen(vector), P_MAX), F64)};
}

static Span span_of_numbers(const Call *c, Arg low, Arg high) {
    Value *first = operand_in(c, low, F64);
    return (Span){first, operand_in(c, high, F64)};
}

/* A span of no width gets a margin on each side. */
static Span with_some_width(Span span, double margin) {
    Value *width = t_sub(span.high, span.low), *is_point = t_eq(span.low, span.high);
    Value *is_valid = t_and(t_le(span.low, span.high), t_ltn(width, INFINITY));
    is_point = t_check(is_point, is_valid, "the range must be finite, and must not fall");
    Value *low = t_where(is_point, t_subn(span.low, margin), span.low);
    return (Span){low, t_where(is_point, t_addn(span.high, margin), span.high)};
}

static Value *is_within(Value *x, Value *low, Value *high) {
    Value *is_above = t_ge(x, low);
    return t_and(is_above, t_le(x, high));
}

static Value *rounded(const Call *c, Value *x) {
    return t_widen(t_cast(x, c->dtype));
}

/* Finds the bins by arithmetic in the tensor's own dtype, as the CPU does. */
static Value *histc(const Call *c) {
    Size count = c->arg[1].size;
    require(c, count.value > 0, "bins must be positive");
    if (dtype_is_integral(c->dtype))
        graph_unsupported(c->graph, "tgdb lacks this op for integers, as does PyTorch on a CPU");
    if (!arg_is_number(c->arg[2]) || !arg_is_number(c->arg[3]))
        graph_unsupported(c->graph, "tgdb lacks a histogram whose limits are computed");
    double least = arg_number(c->arg[2]).re, most = arg_number(c->arg[3]).re;
    require(c, least <= most && isfinite(most - least), "min and max must be finite, and in order");
    Value *x = t_widen(t_flatten(c->x[0]));
    bool follows_data = least == most && x->shape[0].value > 0;
    Span span = follows_data ? span_of_data(x) : span_of_numbers(c, c->arg[2], c->arg[3]);
    span = with_some_width(span, 1);
    Value *low = rounded(c, span.low), *high = rounded(c, span.high);
    Value *scaled = rounded(c, t_mul(rounded(c, t_sub(x, low)), rounded(c, t_size(x, count))));
    Value *places = rounded(c, t_div(scaled, rounded(c, t_sub(high, low))));
    Value *is_inside = is_within(x, low, high);
    places = t_min(t_where(is_inside, places, t_number(x, 0)), t_size(x, size_offset(count, -1)));
    return t_cast(tally(t_cast(places, I64), is_inside, t_number(x, 1), count), c->dtype);
}

/* A row for each point and a column for each coordinate, and the edges of the bins in each. */
typedef struct Grid {
    Value *points, *edges[MAX_RANK];
    int rank;
} Grid;

static Value *even_edges(const Call *c, const Grid *grid, int dim, Size count) {
    Arg range = arg_named(c, "range");
    require(c, count.value > 0, "bins must be positive");
    require(c, range.kind == ARG_NONE || range.count == 2 * grid->rank,
            "the range needs two numbers for each dim");
    Span span = span_of_numbers(c, arg_int(0), arg_int(1));
    if (range.kind != ARG_NONE) {
        const Arg *ends = range.items + 2 * (ptrdiff_t)dim;
        span = span_of_numbers(c, ends[0], ends[1]);
    } else if (grid->points->shape[0].value > 0) {
        span = span_of_data(t_select(grid->points, 1, size_of(dim)));
    }
    span = with_some_width(span, 0.5);
    return T_CALL(c, "linspace", arg_value(span.low), arg_value(span.high),
                  arg_size(size_offset(count, 1)), arg_dtype(c->dtype));
}

static Value *given_edges(const Call *c, Value *edges) {
    require_same_dtypes(c, c->x[0], edges);
    require(c, edges->rank == 1 && edges->shape[0].value > 0, "the edges must be a vector");
    return edges;
}

static Grid grid_of(const Call *c) {
    Value *x = c->x[0];
    bool has_coordinates = c->arg[1].kind == ARG_LIST;
    Arg bins = has_coordinates ? c->arg[1] : arg_list(&c->arg[1], 1);
    if (dtype_is_half(c->dtype))
        graph_unsupported(c->graph, "tgdb lacks this op for %s", dtype_name(c->dtype));
    require(c, !has_coordinates || (x->rank >= 2 && x->shape[x->rank - 1].value == bins.count),
            "needs rows of coordinates, and bins for each coordinate");
    require(c, bins.count > 0 && bins.count <= MAX_RANK, "needs 1 to %d coordinates", MAX_RANK);
    Size columns = size_of(bins.count);
    Shape matrix = SHAPE(size_floordiv(value_count(x), columns), columns);
    Grid grid = {t_reshape(x, &matrix), .rank = bins.count};
    for (int dim = 0; dim < grid.rank; dim++)
        grid.edges[dim] = bins.items[dim].kind == ARG_VALUE
                              ? given_edges(c, bins.items[dim].value)
                              : even_edges(c, &grid, dim, bins.items[dim].size);
    return grid;
}

static Value *weights_of_points(const Call *c, const Grid *grid) {
    Value *weights = c->x[param_place(c, "weight")];
    if (!weights)
        return t_number(grid->points, 1);
    require_same_dtypes(c, grid->points, weights);
    require(c, value_count(weights).value == grid->points->shape[0].value,
            "needs one weight for each point");
    return t_flatten(weights);
}

static Value *densities(Value *totals, const Grid *grid) {
    totals = t_div(totals, t_reduce(totals, P_ADD, dims_below(grid->rank)));
    for (int dim = 0; dim < grid->rank; dim++) {
        Value *lows = t_narrow(grid->edges[dim], 0, size_of(0), totals->shape[dim]);
        Value *widths = t_sub(t_narrow(grid->edges[dim], 0, size_of(1), totals->shape[dim]), lows);
        totals = t_div(totals, t_append_dims(widths, grid->rank - 1 - dim));
    }
    return totals;
}

/* A bin has its lower edge, and the last one its upper edge too. */
static Value *totals_in(const Call *c, const Grid *grid) {
    Shape shape = {.rank = grid->rank};
    Value *bins = t_const(c->graph, arg_int(0), I64);
    Value *is_inside = t_const(c->graph, arg_bool(true), BOOL);
    for (int dim = 0; dim < grid->rank; dim++) {
        Value *x = t_select(grid->points, 1, size_of(dim)), *edges = grid->edges[dim];
        Size count = shape.dim[dim] = size_offset(edges->shape[0], -1);
        require(c, count.value > 0, "needs at least two edges");
        Value *low = t_select(edges, 0, size_of(0));
        is_inside = t_and(is_inside, is_within(x, low, t_select(edges, 0, count)));
        Value *places = t_min(insertion_places(edges, x, true), t_size(bins, count));
        bins = t_add(t_mul(bins, t_size(bins, count)), t_maxn(t_subn(places, 1), 0));
    }
    Value *totals = tally(bins, is_inside, weights_of_points(c, grid), shape_count(&shape));
    totals = t_reshape(totals, &shape);
    return arg_named(c, "density").flag ? densities(totals, grid) : totals;
}

enum { GIVES_TOTALS = 1, GIVES_EDGES = 2 };

static Value *histogram(const Call *c) {
    Grid grid = grid_of(c);
    if (c->variant & GIVES_TOTALS)
        yield(c, totals_in(c, &grid));
    for (int dim = 0; c->variant & GIVES_EDGES && dim < grid.rank; dim++)
        yield(c, grid.edges[dim]);
    return NULL;
}

#define WEIGHTED "Tensor? weight=none, bool density=false)"
#define RANGED "*, float[]? range=none, " WEIGHTED

const OpRow histogram_ops[] = {
    {"bincount(Tensor self, Tensor? weights=none, int minlength=0)", bincount,
     OP_NO_BOOL | OP_NO_FLOAT | OP_NO_COMPLEX},
    {"histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0)", histc,
     OP_NO_BOOL | OP_NO_COMPLEX},
    {"histogram.bins_tensor(Tensor self, Tensor bins, *, " WEIGHTED, histogram, OP_FLOATS_ONLY,
     GIVES_TOTALS | GIVES_EDGES},
    {"histogram.bin_ct(Tensor self, int bins=100, " RANGED, histogram, OP_FLOATS_ONLY,
     GIVES_TOTALS | GIVES_EDGES},
    {"_histogramdd_bin_edges(Tensor self, int[] bins, " RANGED, histogram,
     OP_FLOATS_ONLY | OP_GIVES_LIST, GIVES_EDGES},
    {"_histogramdd_from_bin_cts(Tensor self, int[] bins, " RANGED, histogram, OP_FLOATS_ONLY,
     GIVES_TOTALS},
    {"_histogramdd_from_bin_tensors(Tensor self, Tensor[] bins, *, " WEIGHTED, histogram,
     OP_FLOATS_ONLY, GIVES_TOTALS},
    {0},
};
