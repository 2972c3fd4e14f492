/* scatter.c: writing at places that come from data. */
#include "ir/ops/fold.h"

static Value *divided_by_counts(const Call *c, Value *sums, const Indexing *all, bool counts_self) {
    Value *wide = t_widen(sums), *one = t_number(wide, 1);
    Value *counts = t_expand_as(t_number(wide, counts_self), sums);
    counts = fold_into(counts, all, t_expand(one, &all->shape), P_ADD);
    counts = t_where(t_eqn(counts, 0), one, counts);
    if (dtype_is_integral(c->dtype))
        return T_CALL(c, "floor_divide", arg_value(sums), arg_value(counts));
    return t_cast(t_div(wide, counts), c->dtype);
}

/* Follows the arguments reduce and include_self. */
static Value *reduced_into(const Call *c, Value *x, const Indexing *all, Value *source) {
    enum { SUM, PROD, MEAN, AMAX, AMIN, MAX, MIN };
    static const Prim combiners[] = {P_ADD, P_MUL, P_ADD, P_MAX, P_MIN, P_MAX, P_MIN};
    int choice = choice_arg(c, 4, "sum|prod|mean|amax|amin|max|min");
    bool includes_self = c->arg[5].flag;
    require(c, choice != MEAN || c->dtype != BOOL, "has no mean for bool");
    require(c, choice < AMAX || !dtype_is_complex(c->dtype), "complex numbers have no order");
    if (!includes_self)
        x = fold_into(x, all, t_expand(identity_of(combiners[choice], x), &all->shape), P_COPY);
    x = fold_into(x, all, source, combiners[choice]);
    return choice == MEAN ? divided_by_counts(c, x, all, includes_self) : x;
}

static Value *source_of_slices(const Call *c, const Indexing *all) {
    Value *source = with_a_dim(c->x[3]);
    Shape given = value_shape(source);
    require_same_dtypes(c, c->x[0], source);
    require(c, shape_equal(&given, &all->shape), "the source must have shape %s",
            shape_text(c->graph, &all->shape));
    return source;
}

/* The variant is how the source combines. */
static Value *index_update(const Call *c) {
    Value *x = with_a_dim(c->x[0]);
    Indexing all = along_dim_arg(c, x);
    Value *source = source_of_slices(c, &all);
    if (c->variant == P_ADD && !arg_is(c->arg[4], 1))
        source = t_cast(t_mul(t_widen(source), scalar_arg(c, 4)), c->dtype);
    return shaped_like_self(c, fold_into(x, &all, source, (Prim)c->variant));
}

static Value *index_reduce(const Call *c) {
    choice_arg(c, 4, "prod|mean|amax|amin");
    Value *x = with_a_dim(c->x[0]);
    Indexing all = along_dim_arg(c, x);
    return shaped_like_self(c, reduced_into(c, x, &all, source_of_slices(c, &all)));
}

static Value *index_fill(const Call *c) {
    require(c, !c->x[3] || c->x[3]->rank == 0, "the value must have rank 0");
    require(c, c->x[2]->rank <= 1, "the index must be a vector");
    Value *x = with_a_dim(c->x[0]);
    int dim = dim_arg(c, 1, x);
    Indexing all = along_dim(c, x, dim, wrapped_index(c, with_a_dim(c->x[2]), x->shape[dim]));
    Value *source = t_expand(scalar_in(c, c->arg[3], c->dtype), &all.shape);
    return shaped_like_self(c, fold_into(x, &all, source, P_COPY));
}

static Value *scatter_source(const Call *c, const Shape *shape) {
    if (!c->x[3] || c->x[3]->is_scalar)
        return scalar_in(c, c->arg[3], c->dtype);
    Value *source = with_a_dim(c->x[3]);
    require(c, source->rank == shape->rank, "the source must have as many dims as the index");
    for (int dim = 0; dim < shape->rank; dim++) {
        require(c, shape->dim[dim].value <= source->shape[dim].value,
                "the index is larger than the source in dim %d", dim);
        source = t_narrow(source, dim, size_of(0), shape->dim[dim]);
    }
    return source;
}

/* Without a combiner, the arguments name the reduction. */
static Value *scatter_with(const Call *c, Prim combine) {
    Value *x = with_a_dim(c->x[0]);
    int dim = dim_arg(c, 1, x);
    if (c->x[3] && !c->x[3]->is_scalar)
        require_same_dtypes(c, x, c->x[3]);
    if (value_count(c->x[2]).value == 0)
        return c->x[0];
    Indexing all = at_own_positions(c, x, dim, c->x[2]);
    Value *source = scatter_source(c, &all.shape);
    return shaped_like_self(c, combine == COMPOSITE ? reduced_into(c, x, &all, source)
                                                    : fold_into(x, &all, source, combine));
}

static Value *scatter(const Call *c) {
    return scatter_with(c, (Prim)c->variant);
}

static Value *scatter_combining(const Call *c) {
    return scatter_with(c, choice_arg(c, 4, "add|multiply") == 0 ? P_ADD : P_MUL);
}

static Value *put(const Call *c) {
    Value *flat = t_flatten(c->x[0]), *index = t_flatten(c->x[1]), *source = t_flatten(c->x[2]);
    require(c, index->dtype == I64, "needs i64 indices, got %s", dtype_name(index->dtype));
    require_same_dtypes(c, flat, source);
    require(c, index->shape[0].value == source->shape[0].value,
            "needs as many indices as the source has elements");
    Indexing all = along_dim(c, flat, 0, wrapped_index(c, index, flat->shape[0]));
    return t_reshape_as(fold_into(flat, &all, source, c->arg[3].flag ? P_ADD : P_COPY), c->x[0]);
}

/* x[:, mask] = number needs no count of the mask, and so no data-dependent size. */
static Value *filled_under_mask(const Call *c) {
    Arg list = c->arg[1];
    int first = 0;
    while (first < list.count && list.items[first].kind == ARG_NONE)
        first++;
    if (first != list.count - 1 || c->arg[3].flag || value_count(c->x[2]).value != 1)
        return NULL;
    Value *x = c->x[0], *mask = list.items[first].value;
    if (!is_mask(mask) || list.count > x->rank || first + mask->rank > x->rank)
        return NULL;
    Shape masked = shape_from(x->shape + first, mask->rank), own = value_shape(mask);
    if (!shape_equal(&masked, &own))
        return NULL;
    Value *condition = t_append_dims(t_cast(mask, BOOL), x->rank - first - mask->rank);
    return t_where(condition, t_reshape(c->x[2], &(Shape){0}), x);
}

static Value *put_by_list(const Call *c, Arg list, Value *values, Prim combine) {
    Indexing all = by_list(c, list);
    while (values->rank > all.shape.rank && values->shape[0].value == 1)
        values = t_squeeze(values, 1);
    return fold_into(c->x[0], &all, t_expand(values, &all.shape), combine);
}

static Value *index_put(const Call *c) {
    require_same_dtypes(c, c->x[0], c->x[2]);
    Value *filled = filled_under_mask(c);
    return filled ? filled : put_by_list(c, c->arg[1], c->x[2], c->arg[3].flag ? P_ADD : P_COPY);
}

/* Where the mask is false, the indices may be anything. */
static Value *masked_accumulate(const Call *c) {
    require(c, c->x[1]->dtype == BOOL, "needs a bool mask");
    require_same_dtypes(c, c->x[0], c->x[3]);
    if (value_count(c->x[0]).value == 0)
        return c->x[0];
    Value *values = t_where(c->x[1], c->x[3], t_number(c->x[3], 0));
    return put_by_list(c, clamped_list(c, c->arg[2]), values, P_ADD);
}

#define PUT "(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=false"
#define ALONG "(Tensor self, int dim, Tensor index"
#define REDUCING ", str reduce, *, bool include_self=true)"

const OpRow scatter_ops[] = {
    {"index_add" ALONG ", Tensor source, *, Scalar alpha=1)", index_update, OP_IN_PLACE, P_ADD},
    {"index_copy" ALONG ", Tensor source)", index_update, OP_IN_PLACE, P_COPY},
    {"index_reduce" ALONG ", Tensor source" REDUCING, index_reduce, OP_IN_PLACE},
    {"index_fill.int_Scalar|int_Tensor" ALONG ", Operand value)", index_fill,
     OP_KEEPS_ORDER | OP_IN_PLACE},
    {"scatter.src" ALONG ", Tensor src)", scatter, OP_IN_PLACE, P_COPY},
    {"scatter.value" ALONG ", Scalar value)", scatter, OP_IN_PLACE, P_COPY},
    {"scatter.reduce" ALONG ", Tensor src, *, str reduce)", scatter_combining, OP_IN_PLACE},
    {"scatter.value_reduce" ALONG ", Scalar value, *, str reduce)", scatter_combining, OP_IN_PLACE},
    {"scatter_add" ALONG ", Tensor src)", scatter, OP_IN_PLACE, P_ADD},
    {"scatter_reduce.two" ALONG ", Tensor src" REDUCING, scatter, OP_IN_PLACE, COMPOSITE},
    {"put(Tensor self, Tensor index, Tensor source, bool accumulate=false)", put,
     OP_KEEPS_ORDER | OP_IN_PLACE},
    {"index_put" PUT ")", index_put, OP_KEEPS_ORDER | OP_IN_PLACE},
    {"_index_put_impl" PUT ", bool unsafe=false)", index_put, OP_KEEPS_ORDER | OP_IN_PLACE},
    {"_unsafe_index_put" PUT ")", index_put, OP_KEEPS_ORDER},
    {"_unsafe_masked_index_put_accumulate(Tensor self, Tensor mask, Tensor?[] indices, "
     "Tensor values)",
     masked_accumulate, OP_KEEPS_ORDER},
    {0},
};
