/* segment.c: reductions over stretches of one dim, whose lengths come from data. */
#include "ir/ops/fold.h"

#include <math.h>

typedef enum { SUM, MEAN, PROD, MAX, MIN } Way;

/* Totals have one slot more than there are segments, for the elements that lie in none. */
typedef struct Segments {
    Way way;
    int axis;
    Value *lengths;    /* broadcasts against the result */
    Shape shape, room; /* of the result, and of totals */
    Indexing slots;    /* of each element */
} Segments;

/* Where each segment starts, and where the last one ends. */
static Value *boundaries_of(const Call *c, const Value *data, int axis) {
    Value *offsets = tensor_named(c, "offsets"),
          *given = offsets ? offsets : tensor_named(c, "lengths");
    require(c, given, "needs lengths or offsets");
    require(c, given->rank == axis + 1, "the axis must be the last dim of the lengths or offsets");
    Shape rows = shape_from(data->shape, axis), own = shape_from(given->shape, axis);
    require(c, shape_equal(&rows, &own), "the data and the segments differ before the axis");
    given = as_index(c, given);
    if (offsets) {
        require(c, given->shape[axis].value > 0, "needs at least one offset");
        return given;
    }
    int unsafe = param_place(c, "unsafe");
    if (unsafe >= 0 && !c->arg[unsafe].flag) {
        Value *is_whole =
            t_eq(t_reduce(given, P_ADD, 1U << axis), t_size(given, data->shape[axis]));
        given =
            t_check(given, t_and(is_whole, t_gen(given, 0)), "the lengths do not make up the axis");
    }
    return t_pad(t_scan(given, P_ADD, axis), axis, size_of(1), size_of(0), t_number(given, 0));
}

static Segments segments_of(const Call *c, const Value *data) {
    static const Way ways[] = {SUM, MEAN, PROD, MAX, MIN, MAX, MIN};
    require(c, data->rank > 0, "needs a tensor with at least one dim");
    int axis = dim_arg(c, param_place(c, "axis"), data), later_dims = data->rank - 1 - axis;
    int choice = choice_arg(c, param_place(c, "reduce"), "sum|mean|prod|max|min|amax|amin");
    Segments s = {ways[choice], axis, .shape = value_shape(data), .room = value_shape(data)};
    Value *boundaries = boundaries_of(c, data, axis);
    s.room.dim[axis] = boundaries->shape[axis];
    Size count = s.shape.dim[axis] = size_offset(s.room.dim[axis], -1);
    Value *starts = t_narrow(boundaries, axis, size_of(0), count);
    s.lengths =
        t_append_dims(t_sub(t_narrow(boundaries, axis, size_of(1), count), starts), later_dims);
    Shape rows = shape_from(data->shape, axis + 1), whole = value_shape(data);
    Value *places = t_expand(t_iota(c->graph, data->shape[axis]), &rows);
    Value *owners = t_subn(insertion_places(boundaries, places, true), 1);
    owners = t_append_dims(t_where(t_ltn(owners, 0), t_size(owners, count), owners), later_dims);
    s.slots = at_own_positions(c, data, axis, t_expand(owners, &whole));
    return s;
}

static Value *start_of(const Call *c, Prim combine) {
    int initial = param_place(c, "initial");
    return is_given(c, initial) ? scalar_in(c, c->arg[initial], c->dtype)
                                : identity_of(combine, c->x[0]);
}

static Value *totals_of(const Segments *s, Value *x, Prim combine, Value *start) {
    return fold_into(t_expand(start, &s->room), &s->slots, x, combine);
}

static Value *lengths_as_floats(const Call *c, const Segments *s) {
    return t_may_round(t_cast(s->lengths, dtype_arithmetic(c->dtype)), c->dtype);
}

static Value *segment_reduce(const Call *c) {
    static const Prim combiners[] = {P_ADD, P_ADD, P_MUL, P_MAX, P_MIN};
    require(c, !tensor_named(c, "indices"), "PyTorch itself lacks the argument 'indices'");
    Segments s = segments_of(c, c->x[0]);
    Prim combine = combiners[s.way];
    Value *totals = totals_of(&s, c->x[0], combine, start_of(c, combine));
    totals = t_narrow(totals, s.axis, size_of(0), s.shape.dim[s.axis]);
    if (s.way != MEAN)
        return totals;
    Value *lengths = lengths_as_floats(c, &s);
    if (is_given(c, param_place(c, "initial")))
        lengths = t_maxn(lengths, 1);
    return t_cast(t_div(t_widen(totals), lengths), c->dtype);
}

/* For each element, the value of its segment, or else 0. */
static Value *spread_out(const Segments *s, Value *of_segments) {
    Value *all = t_expand(of_segments, &s->shape);
    return t_gather(t_pad(all, s->axis, size_of(0), size_of(1), t_number(all, 0)), s->slots.index);
}

/* For each element, how many others of its segment hold. */
static Value *count_of_others(const Segments *s, Value *holds) {
    Value *ones = t_cast(holds, I64);
    return t_sub(t_gather(totals_of(s, ones, P_ADD, t_number(ones, 0)), s->slots.index), ones);
}

/* Eager shares only a positive gradient among equal extremes, and gives each the whole of another.
 */
static Value *share_of_extreme(const Segments *s, Value *gradient, Value *x, Value *extreme) {
    Value *is_extreme = t_or(t_eq(x, extreme), t_is_nan(x));
    Value *count = t_cast(t_addn(count_of_others(s, is_extreme), 1), x->dtype);
    Value *share = t_where(t_gtn(gradient, 0), t_div(gradient, count), gradient);
    return t_where(is_extreme, share, t_number(x, 0));
}

/* A factor of 0 or NaN cannot be divided out of the product, so there the others are multiplied. */
static Value *share_of_product(const Call *c, const Segments *s, Value *gradient, Value *product) {
    Value *x = t_widen(c->x[2]), *is_zero = t_eqn(x, 0), *is_nan = t_is_nan(x);
    Value *is_special = t_or(is_zero, is_nan), *one = t_number(c->x[2], 1);
    Value *plain = totals_of(s, t_where(is_special, one, c->x[2]), P_MUL, start_of(c, P_MUL));
    Value *others = t_widen(t_gather(plain, s->slots.index));
    others = t_where(t_gtn(count_of_others(s, is_zero), 0), t_muln(others, 0), others);
    others = t_where(t_gtn(count_of_others(s, is_nan), 0), t_number(x, NAN), others);
    Value *divided = t_div(t_may_round(t_mul(gradient, product), c->dtype), x);
    return t_where(is_special, t_any_zero(t_mul(gradient, others)), divided);
}

static Value *segment_reduce_backward(const Call *c) {
    require_same_dtypes(c, c->x[0], c->x[1]);
    require_same_dtypes(c, c->x[0], c->x[2]);
    Segments s = segments_of(c, c->x[2]);
    Value *gradient = t_widen(c->x[0]);
    gradient = spread_out(&s, s.way == MEAN ? t_div(gradient, lengths_as_floats(c, &s)) : gradient);
    if (s.way == SUM || s.way == MEAN)
        return t_cast(gradient, c->dtype);
    Value *result = spread_out(&s, t_widen(c->x[1]));
    Value *share = s.way == PROD ? share_of_product(c, &s, gradient, result)
                                 : share_of_extreme(&s, gradient, t_widen(c->x[2]), result);
    Value *is_inside = spread_out(&s, t_const(c->graph, arg_bool(true), BOOL));
    return t_cast(t_where(is_inside, share, t_number(share, 0)), c->dtype);
}

const OpRow segment_ops[] = {
    {"segment_reduce(Tensor data, str reduce, *, Tensor? lengths=none, Tensor? indices=none, "
     "Tensor? offsets=none, int axis=0, bool unsafe=false, Scalar? initial=none)",
     segment_reduce, OP_FLOATS_ONLY},
    {"_segment_reduce_backward(Tensor grad, Tensor output, Tensor data, str reduce, *, "
     "Tensor? lengths=none, Tensor? offsets=none, int axis=0, Scalar? initial=none)",
     segment_reduce_backward, OP_FLOATS_ONLY},
    {0},
};
