/* order.c: sorting, and picking elements by their rank. */
#include "ir/ops/fold.h"

#include <math.h>

Sorted sorted(Value *x, int dim, bool descending, bool is_stable) {
    if (x->rank == 0)
        return (Sorted){x, t_const(x->graph, arg_int(0), I64)};
    Value *places = t_argsort(t_widen(x), dim, descending);
    Value *values = t_take_along(x, places, dim);
    if (is_stable)
        return (Sorted){values, places};
    /* A step of its own, since ties leave the values in no doubt but for the sign of a zero. */
    places = t_argsort(t_widen(x), dim, descending);
    places->leeway.has_open_ties = true;
    return (Sorted){t_any_zero(values), places};
}

Value *starts_of_runs(Value *x, int dim) {
    Shape shape = value_shape(x);
    x = t_widen(x);
    Value *differs = t_not(t_eq(x, previous(x, dim, t_number(x, 0))));
    return t_or(differs, t_eqn(t_positions(x->graph, &shape, dim), 0));
}

/* Probes the very places that eager does, so it agrees even where NaN or disorder misleads it. */
Value *insertion_places(Value *boundaries, Value *values, bool is_right) {
    int last = boundaries->rank - 1;
    Size length = boundaries->shape[last];
    Value *start = t_expand_as(t_const(values->graph, arg_int(0), I64), values);
    Value *end = t_size(start, length), *highest = t_size(start, size_offset(length, -1));
    for (Size reach = size_of(1); !size_less(length, reach); reach = size_add(reach, reach)) {
        Value *middle = t_binary(P_SHR, t_add(start, end), t_number(start, 1));
        Value *probe = t_take_along(boundaries, t_min(middle, highest), last);
        Value *is_beyond = is_right ? t_gt(probe, values) : t_ge(probe, values);
        start = t_where(is_beyond, start, t_min(t_addn(middle, 1), end));
        end = t_where(is_beyond, middle, end);
    }
    return start;
}

static Sorted sorted_by_args(const Call *c) {
    int dim = dim_arg(c, param_place(c, "dim"), c->x[0]);
    int stable = param_place(c, "stable");
    bool is_stable = stable >= 0 && is_given(c, stable) && c->arg[stable].flag;
    return sorted(c->x[0], dim, arg_named(c, "descending").flag, is_stable);
}

static Value *sort(const Call *c) {
    Sorted s = sorted_by_args(c);
    yield(c, s.values);
    return s.places;
}

static Value *argsort(const Call *c) {
    return sorted_by_args(c).places;
}

static Value *sort_columns(const Call *c) {
    return sorted(c->x[0], 0, false, false).values;
}

static Value *topk(const Call *c) {
    Value *x = c->x[0];
    int dim = dim_arg(c, 2, x);
    Size k = c->arg[1].size;
    require(c, k.value >= 0 && k.value <= (x->rank ? x->shape[dim].value : 1), "k is out of range");
    Sorted s = sorted(x, dim, c->arg[3].flag, false);
    yield(c, x->rank ? t_narrow(s.values, dim, size_of(0), k) : s.values);
    return x->rank ? t_narrow(s.places, dim, size_of(0), k) : s.places;
}

/* The rows that an op picks one element from each of. Without a dim, all of self is one. */
typedef struct Rows {
    Sorted sorted;
    int dim;
    Size length;
} Rows;

static Rows sorted_rows(const Call *c) {
    int place = param_place(c, "dim");
    bool has_dim = place >= 0 && is_given(c, place);
    int dim = has_dim ? dim_arg(c, place, c->x[0]) : 0;
    Value *x = has_dim ? with_a_dim(c->x[0]) : t_flatten(c->x[0]);
    require(c, x->shape[dim].value > 0, "cannot pick from an empty dim");
    return (Rows){sorted(x, dim, false, false), dim, x->shape[dim]};
}

/* From one element for each row to the shape of the op's result. */
static Value *one_per_row(const Call *c, Value *picked) {
    Reduction r = reduction_of(c, picked->dtype);
    Shape shape = value_shape(c->x[0]), kept = shape_with_ones(&shape, r.dims);
    return reduction_finish(&r, t_reshape(picked, &kept));
}

static Value *of_rank(const Rows *rows, Value *from, Value *rank) {
    Shape shape = value_shape(from), kept = shape_with_ones(&shape, 1U << rows->dim);
    return t_take_along(from, t_expand(rank, &kept), rows->dim);
}

/* The element, and if the op works along a dim, its place too. */
static Value *pick_by_rank(const Call *c, const Rows *rows, Value *rank) {
    yield(c, one_per_row(c, of_rank(rows, rows->sorted.values, rank)));
    if (param_place(c, "dim") < 0)
        return NULL;
    return one_per_row(c, of_rank(rows, rows->sorted.places, rank));
}

static Value *kthvalue(const Call *c) {
    Rows rows = sorted_rows(c);
    Size k = c->arg[1].size;
    require(c, k.value >= 1 && k.value <= rows.length.value, "k is out of range");
    return pick_by_rank(c, &rows, t_size(rows.sorted.places, size_offset(k, -1)));
}

enum { KEEPS_NAN, SKIPS_NAN };

/* The rank of the last element that is not NaN, or 0. */
static Value *last_number(const Rows *rows) {
    Value *is_number = t_not(t_is_nan(rows->sorted.values));
    return t_maxn(t_subn(t_reduce(t_cast(is_number, I64), P_ADD, 1U << rows->dim), 1), 0);
}

/* The lower one, where there are two. */
static Value *median(const Call *c) {
    if (param_place(c, "dim") < 0 && value_count(c->x[0]).value == 0)
        return t_cast(t_const(c->graph, arg_float(NAN), F32), c->dtype);
    Rows rows = sorted_rows(c);
    Value *last = last_number(&rows), *rank = t_divn(last, 2);
    if (c->variant == KEEPS_NAN) {
        Value *end = t_size(last, size_offset(rows.length, -1));
        rank = t_where(t_eq(last, end), rank, end);
    }
    return pick_by_rank(c, &rows, rank);
}

/* The smallest of the commonest. Eager's sort is undefined on a row with a NaN. */
static Value *mode(const Call *c) {
    Rows rows = sorted_rows(c);
    Value *values = rows.sorted.values;
    Shape shape = value_shape(values);
    Value *starts = last_place_where(starts_of_runs(values, rows.dim), rows.dim);
    Value *rank = t_argmax(t_sub(t_positions(c->graph, &shape, rows.dim), starts), rows.dim);
    Value *has_nan = t_reduce(t_is_nan(values), P_ADD, 1U << rows.dim);
    return pick_by_rank(c, &rows, t_open_where(has_nan, rank));
}

/* For each fraction, along a new first dim: its rank in each row, not yet rounded. */
static Value *fractional_ranks(const Call *c, const Rows *rows, Value *fractions) {
    Value *is_valid = t_and(t_gen(fractions, 0), t_len(fractions, 1));
    fractions = t_check(fractions, is_valid, "q must lie between 0 and 1");
    Value *last = t_cast(last_number(rows), c->dtype);
    Value *ranks = t_mul(t_append_dims(with_a_dim(fractions), last->rank), last);
    Value *end = t_size(last, size_offset(rows->length, -1));
    return c->variant == SKIPS_NAN ? ranks : t_where(t_eq(last, end), ranks, end);
}

static Value *at_whole_ranks(const Rows *rows, Value *ranks) {
    Shape shape = value_shape(ranks);
    shape.dim[rows->dim + 1] = rows->length;
    return t_take_along(t_expand(rows->sorted.values, &shape), t_cast(ranks, I64), rows->dim + 1);
}

static Value *interpolated(const Call *c, const Rows *rows, Value *ranks) {
    enum { LOWER, HIGHER, NEAREST, LINEAR, MIDPOINT };
    static const Prim roundings[] = {P_FLOOR, P_CEIL, P_ROUND};
    int way = choice_arg(c, 4, "lower|higher|nearest|linear|midpoint");
    if (way < LINEAR)
        return at_whole_ranks(rows, t_unary(roundings[way], ranks));
    Value *whole = t_floor(ranks), *below = at_whole_ranks(rows, whole);
    Value *above = at_whole_ranks(rows, t_unary(P_CEIL, ranks));
    Value *weights = way == MIDPOINT ? t_number(ranks, 0.5) : t_sub(ranks, whole);
    return T_CALL(c, "lerp", arg_value(below), arg_value(above), arg_value(weights));
}

static Value *quantile(const Call *c) {
    require(c, !dtype_is_half(c->dtype), "is not defined for %s", dtype_name(c->dtype));
    if (c->x[1] && !c->x[1]->is_scalar)
        require_same_dtypes(c, c->x[0], c->x[1]);
    Value *fractions = operand_in(c, c->arg[1], c->dtype);
    require(c, fractions->rank <= 1, "q must be a number or a vector");
    require(c, value_count(c->x[0]).value > 0, "needs at least one element");
    Rows rows = sorted_rows(c);
    Value *found = interpolated(c, &rows, fractional_ranks(c, &rows, fractions));
    Shape each = value_shape(one_per_row(c, last_number(&rows))), shape = value_shape(fractions);
    for (int dim = 0; dim < each.rank; dim++) {
        require(c, shape.rank < MAX_RANK, "gives too many dims");
        shape.dim[shape.rank++] = each.dim[dim];
    }
    DimOrder order = order_row_major(); /* in eager, q moves fastest */
    for (int place = 0; fractions->rank && place < shape.rank; place++)
        order.dim[place] = (place + 1) % shape.rank;
    return t_copy_in_order(t_reshape(found, &shape), &order);
}

#define QUANTILE                                                                                   \
    ".default|scalar(Tensor self, Operand q, int? dim=none, bool keepdim=false, *, "               \
    "str interpolation='linear')"

enum { SORTS = OP_NO_COMPLEX | OP_KEEPS_ORDER, PICKS = OP_NO_COMPLEX | OP_NO_BOOL };

const OpRow order_ops[] = {
    {"sort(Tensor self, int dim=-1, bool descending=false)", sort, SORTS},
    {"sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=false)", sort, SORTS},
    {"argsort(Tensor self, int dim=-1, bool descending=false)", argsort, SORTS},
    {"argsort.stable(Tensor self, *, bool stable, int dim=-1, bool descending=false)", argsort,
     SORTS},
    {"topk(Tensor self, int k, int dim=-1, bool largest=true, bool sorted=true)", topk, PICKS},
    {"msort(Tensor self)", sort_columns, SORTS},
    {"kthvalue(Tensor self, int k, int dim=-1, bool keepdim=false)", kthvalue, PICKS},
    {"median(Tensor self)", median, PICKS, KEEPS_NAN},
    {"median.dim(Tensor self, int dim, bool keepdim=false)", median, PICKS, KEEPS_NAN},
    {"nanmedian(Tensor self)", median, PICKS, SKIPS_NAN},
    {"nanmedian.dim(Tensor self, int dim, bool keepdim=false)", median, PICKS, SKIPS_NAN},
    {"mode(Tensor self, int dim=-1, bool keepdim=false)", mode, OP_NO_COMPLEX},
    {"quantile" QUANTILE, quantile, OP_FLOATS_ONLY | OP_OWN_ORDER, KEEPS_NAN},
    {"nanquantile" QUANTILE, quantile, OP_FLOATS_ONLY | OP_OWN_ORDER, SKIPS_NAN},
    {0},
};
