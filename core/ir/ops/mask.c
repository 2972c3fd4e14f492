/* mask.c: finding, reading and writing the places where a mask is true. */
#include "ir/ops/fold.h"

/* A row for each place, and a column for each dim of x. Column-major, as in eager's nonzero. */
static Value *coordinate_table(Value *places, const Value *x) {
    Value *columns[MAX_RANK], *row = t_unsqueeze(places, 0);
    Shape shape = value_shape(x);
    unravel(row, &shape, columns);
    Value *by_dim = x->rank ? t_cat(columns, x->rank, 0) : t_narrow(row, 0, size_of(0), size_of(0));
    return t_transpose(by_dim, 0, 1);
}

static Value *nonzero(const Call *c) {
    return coordinate_table(places_of_true(c, t_flatten(t_cast(c->x[0], BOOL))), c->x[0]);
}

/* A vector of `length`: those of `values` that are under the mask, and then `fill`. Each of the
 * others goes to a slot of its own behind those. */
static Value *packed(Value *values, Value *mask, Size length, Value *fill) {
    Value *ranks = ranks_of_true(mask), *end = t_size(ranks, length);
    Value *is_kept = t_and(mask, t_lt(ranks, end));
    Value *slots = t_where(is_kept, ranks, t_add(end, t_addresses(mask)));
    Shape room = SHAPE(size_add(length, mask->shape[0]));
    Value *placed = t_scatter(t_expand(fill, &room), &slots, values, P_COPY, 0);
    return t_narrow(placed, 0, size_of(0), length);
}

static Value *nonzero_static(const Call *c) {
    require(c, c->arg[1].size.value >= 0, "the size cannot be negative");
    Value *mask = t_flatten(t_cast(c->x[0], BOOL)), *all = t_addresses(mask);
    Value *places = packed(all, mask, c->arg[1].size, t_number(all, -1));
    Value *is_missing = t_append_dims(t_ltn(places, 0), 1);
    return t_where(is_missing, t_size(all, c->arg[2].size), coordinate_table(places, c->x[0]));
}

static Shape shape_with_mask(const Call *c) {
    require(c, c->x[1]->dtype == BOOL, "needs a bool mask");
    Shape shape = value_shape(c->x[0]), mask = value_shape(c->x[1]);
    require(c, shape_broadcast(&shape, &mask, &shape), "the mask does not broadcast");
    return shape;
}

static Value *spread_flat(Value *x, const Shape *shape) {
    return t_flatten(t_expand(x, shape));
}

static Value *masked_select(const Call *c) {
    Shape shape = shape_with_mask(c);
    Value *places = places_of_true(c, spread_flat(c->x[1], &shape));
    return t_gather(spread_flat(c->x[0], &shape), &places);
}

static Value *masked_scatter(const Call *c) {
    static const char too_few[] = "the source has fewer elements than the mask selects";
    require_same_dtypes(c, c->x[0], c->x[2]);
    Shape shape = shape_with_mask(c);
    Value *source = t_flatten(c->x[2]);
    if (source->shape[0].value == 0)
        return t_check(c->x[0], t_not(c->x[1]), too_few);
    Value *ranks = t_maxn(ranks_of_true(spread_flat(c->x[1], &shape)), 0);
    ranks = t_check(ranks, t_lt(ranks, t_size(ranks, source->shape[0])), too_few);
    return t_where(c->x[1], t_reshape(t_gather(source, &ranks), &shape), c->x[0]);
}

static Value *masked_scatter_backward(const Call *c) {
    Shape shape = shape_with_mask(c), source = shape_arg(c, 2);
    Value *gradient = spread_flat(c->x[0], &shape), *mask = spread_flat(c->x[1], &shape);
    return t_reshape(packed(gradient, mask, shape_count(&source), t_number(gradient, 0)), &source);
}

const OpRow mask_ops[] = {
    {"nonzero(Tensor self)", nonzero, OP_OWN_ORDER},
    {"argwhere = nonzero"},
    {"nonzero_static(Tensor self, *, int size, int fill_value=-1)", nonzero_static},
    {"masked_select(Tensor self, Tensor mask)", masked_select},
    {"masked_scatter(Tensor self, Tensor mask, Tensor source)", masked_scatter, OP_IN_PLACE},
    {"masked_scatter_backward(Tensor grad_output, Tensor mask, int[] sizes)",
     masked_scatter_backward},
    {0},
};
