/* search.c: looking values up among others, and finding the distinct ones. */
#include "ir/ops/fold.h"

#include <math.h>

/* One of the first two arguments, in the dtype in which they are compared. */
static Value *compared(const Call *c, int index) {
    DType dtype = promoted_dtype(c->arg, 2);
    require(c, !dtype_is_complex(dtype), "is not defined for %s", dtype_name(dtype));
    return t_widen(operand_in(c, c->arg[index], dtype));
}

static Value *places_among(const Call *c, Value *boundaries, Value *values, bool is_right) {
    Shape rows = shape_from(boundaries->shape, boundaries->rank - 1);
    Shape own = shape_from(values->shape, values->rank - (values->rank > 0));
    require(c, boundaries->rank == 1 || (values->rank > 0 && shape_equal(&rows, &own)),
            "the boundaries and the values differ in a dim that is not the last");
    return t_cast(insertion_places(boundaries, values, is_right), c->arg[2].flag ? I32 : I64);
}

static Value *searchsorted(const Call *c) {
    int side = choice_arg(c, 4, "left|right");
    require(c, side != 0 || !c->arg[3].flag, "side and right contradict each other");
    Value *boundaries = compared(c, 0), *sorter = c->x[5];
    require(c, boundaries->rank > 0, "the boundaries need at least one dim");
    if (sorter) {
        Shape own = value_shape(sorter), shape = value_shape(boundaries);
        require(c, sorter->dtype == I64 && shape_equal(&own, &shape),
                "the sorter must be i64, and of the boundaries' shape");
        boundaries = t_take_along(boundaries, sorter, boundaries->rank - 1);
    }
    return places_among(c, boundaries, compared(c, 1), side == 1 || c->arg[3].flag);
}

static Value *bucketize(const Call *c) {
    require_rank(c, 1, 1);
    Value *boundaries = compared(c, 1);
    return places_among(c, boundaries, compared(c, 0), c->arg[3].flag);
}

static Value *is_among(Value *elements, Value *tests) {
    if (tests->shape[0].value == 0)
        return t_expand_as(t_const(tests->graph, arg_bool(false), BOOL), elements);
    Value *in_order = sorted(tests, 0, false, true).values, *keys = in_order;
    if (dtype_is_float(keys->dtype)) /* NaN comes last, and would mislead the search */
        keys = t_where(t_is_nan(keys), t_number(keys, INFINITY), keys);
    Value *places = insertion_places(keys, elements, false);
    places = t_min(places, t_size(places, size_offset(keys->shape[0], -1)));
    return t_eq(t_gather(in_order, &places), elements);
}

static Value *isin(const Call *c) {
    for (int i = 0; i < 2; i++)
        require(c, promoted_dtype(&c->arg[i], 1) != BOOL, "is not defined for bool");
    Value *elements = compared(c, 0), *found = is_among(elements, t_flatten(compared(c, 1)));
    return c->arg[3].flag ? t_not(found) : found;
}

/* Equal elements of a vector, in groups. */
typedef struct Groups {
    Value *firsts;  /* the place of the first element of each */
    Value *inverse; /* the group of each element */
    Value *counts;
} Groups;

static Groups consecutive_groups(const Call *c, Value *is_start) {
    Value *starts = places_of_true(c, is_start);
    Value *ends = t_pad(starts, 0, size_of(0), size_of(1), t_size(starts, is_start->shape[0]));
    Value *counts = t_sub(t_narrow(ends, 0, size_of(1), starts->shape[0]), starts);
    return (Groups){starts, ranks_of_true(is_start), counts};
}

static Groups sorted_groups(const Call *c, Value *vector) {
    Sorted s = sorted(vector, 0, false, true);
    Groups groups = consecutive_groups(c, starts_of_runs(s.values, 0));
    groups.firsts = t_gather(s.places, &groups.firsts);
    groups.inverse = t_scatter(groups.inverse, &s.places, groups.inverse, P_COPY, 0);
    return groups;
}

/* Replaces each element of a matrix by the number of distinct smaller ones in its column. */
static Value *ranks_in_columns(Value *x) {
    Shape shape = value_shape(x);
    Sorted s = sorted(x, 0, false, true);
    Value *ranks = ranks_of_true(starts_of_runs(s.values, 0));
    Value *indices[] = {s.places, t_positions(x->graph, &shape, 1)};
    return t_scatter(ranks, indices, ranks, P_COPY, 0);
}

/* Integers that compare as the rows of the matrix do. Each round joins the columns in pairs. */
static Value *keys_of_rows(Value *x) {
    Size zero = size_of(0), one = size_of(1), two = size_of(2);
    x = ranks_in_columns(x);
    while (size_less(one, x->shape[1])) {
        int64_t width = size_fixed(x->shape[1]);
        Size pairs = size_of((width + 1) / 2);
        x = t_pad(x, 1, zero, size_of(width % 2), t_number(x, 0));
        Value *major = t_mul(t_slice(x, 1, zero, pairs, two), t_size(x, x->shape[0]));
        x = ranks_in_columns(t_add(major, t_slice(x, 1, one, pairs, two)));
    }
    return t_flatten(x);
}

enum { ANYWHERE, CONSECUTIVE };

/* As on the CPU, the result is always sorted, and what is not asked for is empty. */
static Value *unique_elements(const Call *c) {
    Value *flat = t_flatten(c->x[0]), *nothing = t_iota(c->graph, size_of(0));
    Groups groups = c->variant == CONSECUTIVE ? consecutive_groups(c, starts_of_runs(flat, 0))
                                              : sorted_groups(c, flat);
    Value *values = t_gather(flat, &groups.firsts);
    if (c->variant == ANYWHERE && dtype_is_float(c->dtype)) {
        values = t_any_zero(values);
        groups.inverse = t_open_where(t_is_nan(flat), groups.inverse); /* NaNs come in any order */
    }
    yield(c, values);
    yield(c, arg_named(c, "return_inverse").flag ? t_reshape_as(groups.inverse, c->x[0]) : nothing);
    if (param_place(c, "return_counts") < 0)
        return NULL;
    return arg_named(c, "return_counts").flag ? groups.counts : nothing;
}

static Value *starts_of_equal_rows(Value *rows) {
    return t_flatten(t_reduce(starts_of_runs(rows, 0), P_ADD, 1U << 1));
}

/* Rows with a NaN have no order, so eager's sort of them is undefined. */
static Groups open_if_any_nan(Groups groups, Value *rows) {
    Value *has_nan = t_sum_away(t_is_nan(rows), dims_below(2));
    groups.firsts = t_open_where(has_nan, groups.firsts);
    groups.inverse = t_open_where(has_nan, groups.inverse);
    groups.counts = t_open_where(has_nan, groups.counts);
    return groups;
}

/* As on the CPU, the inverse and the counts come unasked. */
static Value *unique_slices(const Call *c) {
    Value *x = c->x[0];
    require(c, x->rank > 0, "needs a tensor with at least one dim");
    int dim = dim_arg(c, param_place(c, "dim"), x);
    Shape shape = value_shape(x),
          matrix = SHAPE(x->shape[dim], shape_count_in(&shape, ~(1U << dim)));
    require(c, matrix.dim[1].value > 0, "no dim but the chosen one may be empty");
    Value *slices = t_move_dim(x, dim, 0), *rows = t_reshape(slices, &matrix);
    Groups groups = c->variant == CONSECUTIVE ? consecutive_groups(c, starts_of_equal_rows(rows))
                                              : sorted_groups(c, keys_of_rows(rows));
    if (c->variant == ANYWHERE && dtype_is_float(c->dtype))
        groups = open_if_any_nan(groups, rows);
    Value *kept = t_gather(slices, along_dim(c, slices, 0, groups.firsts).index);
    yield(c, t_move_dim(c->variant == CONSECUTIVE ? kept : t_any_zero(kept), 0, dim));
    yield(c, groups.inverse);
    return groups.counts;
}

static Value *unique_consecutive(const Call *c) {
    bool is_flat = !is_given(c, 3) || (c->x[0]->rank == 1 && int_arg(c, 3) == 0);
    return is_flat ? unique_elements(c) : unique_slices(c);
}

#define PLACES "*, bool out_int32=false, bool right=false"
#define MEMBERSHIP ", *, bool assume_unique=false, bool invert=false)"
#define INVERSE "bool return_inverse=false"
#define COUNTS INVERSE ", bool return_counts=false"

enum { BY_SLICES = OP_NO_COMPLEX | OP_OWN_ORDER };

const OpRow search_ops[] = {
    {"searchsorted.Tensor|Scalar(Tensor sorted_sequence, Operand self, " PLACES
     ", str? side=none, Tensor? sorter=none)",
     searchsorted},
    {"bucketize.Tensor|Scalar(Operand self, Tensor boundaries, " PLACES ")", bucketize},
    {"isin.Tensor_Tensor(Tensor elements, Tensor test_elements" MEMBERSHIP, isin},
    {"isin.Tensor_Scalar(Tensor elements, Scalar test_element" MEMBERSHIP, isin},
    {"isin.Scalar_Tensor(Scalar element, Tensor test_elements" MEMBERSHIP, isin},
    {"_unique(Tensor self, bool sorted=true, " INVERSE ")", unique_elements, OP_NO_COMPLEX,
     ANYWHERE},
    {"_unique2(Tensor self, bool sorted=true, " COUNTS ")", unique_elements, OP_NO_COMPLEX,
     ANYWHERE},
    {"unique_dim(Tensor self, int dim, bool sorted=true, " COUNTS ")", unique_slices, BY_SLICES,
     ANYWHERE},
    {"unique_dim_consecutive(Tensor self, int dim, " COUNTS ")", unique_slices, BY_SLICES,
     CONSECUTIVE},
    {"unique_consecutive(Tensor self, " COUNTS ", int? dim=none)", unique_consecutive, BY_SLICES,
     CONSECUTIVE},
    {0},
};
