/* index.c: reading at places that come from data. */
#include "ir/ops/indexing.h"

static Value *embedding(const Call *c) {
    require_rank(c, 0, 2);
    return t_gather(c->x[0], along_dim(c, c->x[0], 0, c->x[1]).index);
}

static Value *index_select(const Call *c) {
    Value *x = with_a_dim(c->x[0]);
    require(c, x->shape[dim_arg(c, 1, c->x[0])].value > 0 || value_count(c->x[2]).value == 0,
            "cannot pick from an empty dim");
    return shaped_like_self(c, t_gather(x, along_dim_arg(c, x).index));
}

static Value *gather(const Call *c) {
    Value *x = with_a_dim(c->x[0]);
    int dim = dim_arg(c, 1, x);
    if (value_count(c->x[2]).value == 0)
        return t_expand_as(t_number(x, 0), c->x[2]);
    return t_reshape_as(t_gather(x, at_own_positions(c, x, dim, c->x[2]).index), c->x[2]);
}

static Value *take(const Call *c) {
    require(c, c->x[1]->dtype == I64, "needs i64 indices, got %s", dtype_name(c->x[1]->dtype));
    Value *places = wrapped_index(c, c->x[1], value_count(c->x[0]));
    return t_gather(t_flatten(c->x[0]), &places);
}

static Value *take_along_dim(const Call *c) {
    Value *x = c->x[0], *index = c->x[1];
    require(c, index->dtype == I64, "needs i64 indices, got %s", dtype_name(index->dtype));
    if (!is_given(c, 2)) {
        index = t_flatten(index);
        return t_gather(t_flatten(x), &index);
    }
    require(c, x->rank == index->rank && x->rank > 0, "needs two tensors of one rank, above 0");
    int dim = dim_arg(c, 2, x);
    Shape shape = value_shape(x), picked = value_shape(index);
    shape.dim[dim] = picked.dim[dim];
    require(c, shape_broadcast(&shape, &picked, &picked), "the indices do not broadcast");
    shape = picked;
    shape.dim[dim] = x->shape[dim];
    Value *size = t_size(index, x->shape[dim]);
    index = wrapped_index(c, t_binary(P_FMOD, index, size), x->shape[dim]);
    return t_take_along(t_expand(x, &shape), t_expand(index, &picked), dim);
}

/* As for an elementwise op on the dims of x that stay, and then on the index tensors. */
static DimOrder indexed_order(const Value *x, const Indexing *all) {
    Layout layouts[1 + MAX_RANK] = {{.rank = all->shape.rank}};
    int count = 1, to = 0;
    shape_values(&all->shape, layouts[0].shape);
    for (int dim = 0; dim < x->rank; dim++) {
        if (dims_have(all->picked, dim)) {
            Layout own = value_layout(all->index[dim]);
            layouts[count++] = layout_broadcast(&own, all->shape.rank, layouts[0].shape);
            continue;
        }
        while (dims_have(all->from_picks, to))
            to++;
        layouts[0].strides[to++] = x->strides[dim].value;
    }
    return order_following(&all->shape, layouts, count);
}

static Value *index_by_list(const Call *c) {
    Indexing all = by_list(c, c->arg[1]);
    DimOrder order = indexed_order(c->x[0], &all);
    Value *gathered = t_gather(c->x[0], all.index);
    return t_permute(gathered, &order) == gathered ? gathered : t_copy_in_order(gathered, &order);
}

/* Where the mask is false, the indices may be anything. */
static Value *masked_index(const Call *c) {
    require(c, c->x[1]->dtype == BOOL, "needs a bool mask");
    Indexing all = by_list(c, clamped_list(c, c->arg[2]));
    Value *fill = scalar_in(c, c->arg[3], c->dtype);
    if (value_count(c->x[0]).value == 0)
        return t_expand(fill, &all.shape);
    return t_where(c->x[1], t_gather(c->x[0], all.index), fill);
}

static Value *one_hot(const Call *c) {
    Value *x = c->x[0];
    Size classes = c->arg[1].size;
    require(c, c->dtype == I64, "needs i64 classes, got %s", dtype_name(c->dtype));
    require(c, classes.value > 0 || (classes.value == -1 && value_count(x).value > 0),
            "needs a positive num_classes, or data to find it from");
    Value *count = t_size(x, classes);
    if (classes.value == -1) {
        count = t_addn(t_squeeze(t_reduce(t_flatten(t_maxn(x, 0)), P_MAX, 1), 1), 1);
        classes = found_size(c, &count);
    }
    x = t_check(x, t_and(t_gen(x, 0), t_lt(x, count)), "a class is out of range");
    return t_cast(t_eq(t_append_dims(x, 1), t_iota(c->graph, classes)), I64);
}

const OpRow index_ops[] = {
    {"embedding(Tensor weight, Tensor indices, int padding_idx=-1, bool scale_grad_by_freq=false, "
     "bool sparse=false)",
     embedding},
    {"index_select(Tensor self, int dim, Tensor index)", index_select},
    {"gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=false)", gather},
    {"take(Tensor self, Tensor index)", take},
    {"take_along_dim(Tensor self, Tensor indices, int? dim=none)", take_along_dim},
    {"index.Tensor(Tensor self, Tensor?[] indices)", index_by_list, OP_OWN_ORDER},
    {"_unsafe_index = index"},
    {"_unsafe_masked_index(Tensor self, Tensor mask, Tensor?[] indices, Scalar fill)",
     masked_index},
    {"one_hot(Tensor self, int num_classes=-1)", one_hot},
    {0},
};
