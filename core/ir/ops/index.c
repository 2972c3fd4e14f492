/* index.c: reading and writing at places that come from data. */
#include "ir/define.h"

static Value *as_index(const Call *c, Value *index) {
    require(c, index->dtype == I64 || index->dtype == I32 || value_count(index).value == 0,
            "needs i64 or i32 indices, got %s", dtype_name(index->dtype));
    return t_cast(index, I64);
}

static Value *wrapped_index(const Call *c, Value *index, Size size) {
    index = as_index(c, index);
    return t_where(t_ltn(index, 0), t_add(index, t_size(index, size)), index);
}

static Value *with_a_dim(Value *x) {
    return x->rank ? x : t_unsqueeze(x, 0);
}

/* Adds dims of size 1 at the end, so that `x` broadcasts against that many more dims. */
static Value *followed_by(Value *x, int dims) {
    for (int i = 0; i < dims; i++)
        x = t_unsqueeze(x, x->rank);
    return x;
}

/* Indices for all dims of a tensor. The `picked` ones are given; the others run over their dims. */
typedef struct Indexing {
    Value *index[MAX_RANK];
    Shape shape; /* of what they select */
    DimSet picked;
    DimSet from_picks; /* the dims of that shape which the picks make */
} Indexing;

/* As in NumPy, the picks' common shape stands where they were if they are neighbours, else first.
 */
static Indexing complete_indices(const Call *c, const Value *x, Value *const *picks) {
    Shape common = {0};
    int first = -1, last = -1, count = 0;
    for (int dim = 0; dim < x->rank; dim++) {
        if (!picks[dim])
            continue;
        Shape own = value_shape(picks[dim]);
        require(c, shape_broadcast(&common, &own, &common), "the index tensors do not broadcast");
        first = count++ ? first : dim;
        last = dim;
    }
    require(c, x->rank - count + common.rank <= MAX_RANK, "gives too many dims");
    int place = count && last - first + 1 == count ? first : 0, to = 0;
    Indexing all = {.shape.rank = x->rank - count + common.rank,
                    .from_picks = dims_below(common.rank) << place};
    for (int dim = 0; dim < common.rank; dim++)
        all.shape.dim[place + dim] = common.dim[dim];
    for (int dim = 0; dim < x->rank; dim++) {
        if (picks[dim]) {
            all.picked |= 1U << dim;
            all.index[dim] = followed_by(picks[dim], all.shape.rank - place - common.rank);
            continue;
        }
        to += to == place ? common.rank : 0;
        all.shape.dim[to] = x->shape[dim];
        all.index[dim] = followed_by(t_iota(c->graph, x->shape[dim]), all.shape.rank - ++to);
    }
    return all;
}

static Indexing along_dim(const Call *c, const Value *x, int dim, Value *index) {
    Value *picks[MAX_RANK] = {0};
    picks[dim] = as_index(c, index);
    return complete_indices(c, x, picks);
}

static Value *embedding(const Call *c) {
    require_rank(c, 0, 2);
    return t_gather(c->x[0], along_dim(c, c->x[0], 0, c->x[1]).index);
}

static Indexing along_dim_arg(const Call *c, const Value *x) {
    require(c, c->x[2]->rank <= 1, "the index must be a vector");
    return along_dim(c, x, dim_arg(c, 1, c->x[0]), with_a_dim(c->x[2]));
}

static Value *shaped_like_self(const Call *c, Value *result) {
    return c->x[0]->rank ? result : t_reshape(result, &(Shape){0});
}

static Value *index_select(const Call *c) {
    Value *x = with_a_dim(c->x[0]);
    return shaped_like_self(c, t_gather(x, along_dim_arg(c, x).index));
}

/* The variant is how the source combines. */
static Value *index_update(const Call *c) {
    Value *x = with_a_dim(c->x[0]), *source = with_a_dim(c->x[3]);
    Indexing all = along_dim_arg(c, x);
    Shape given = value_shape(source);
    require_same_dtypes(c, x, source);
    require(c, shape_equal(&given, &all.shape), "the source must have shape %s",
            shape_text(c->graph, &all.shape));
    if (c->variant == P_ADD && !arg_is(c->arg[4], 1))
        source = t_cast(t_mul(t_widen(source), scalar_arg(c, 4)), c->dtype);
    return shaped_like_self(c, t_scatter(x, all.index, source, (Prim)c->variant, all.from_picks));
}

static Value *index_fill(const Call *c) {
    require(c, !c->x[3] || c->x[3]->rank == 0, "the value must have rank 0");
    require(c, c->x[2]->rank <= 1, "the index must be a vector");
    Value *x = with_a_dim(c->x[0]);
    int dim = dim_arg(c, 1, x);
    Indexing all = along_dim(c, x, dim, wrapped_index(c, with_a_dim(c->x[2]), x->shape[dim]));
    Value *source = t_expand(scalar_in(c, c->arg[3], c->dtype), &all.shape);
    return shaped_like_self(c, t_scatter(x, all.index, source, P_COPY, all.from_picks));
}

/* gather's and scatter's indexing: `index` picks in one dim, and its own position in the others. */
static Indexing at_own_positions(const Call *c, const Value *x, int dim) {
    Value *index = with_a_dim(as_index(c, c->x[2]));
    require(c, index->rank == x->rank, "the index must have as many dims as the tensor");
    Indexing all = {.shape = value_shape(index), .from_picks = 1U << dim};
    for (int other = 0; other < x->rank; other++) {
        require(c, other == dim || index->shape[other].value <= x->shape[other].value,
                "the index is larger than the tensor in dim %d", other);
        all.index[other] = other == dim ? index : t_positions(c->graph, &all.shape, other);
    }
    return all;
}

static Value *gather(const Call *c) {
    Value *x = with_a_dim(c->x[0]);
    Shape shape = value_shape(c->x[2]);
    int dim = dim_arg(c, 1, x);
    if (shape_count(&shape).value == 0)
        return t_expand(t_number(x, 0), &shape);
    return t_reshape(t_gather(x, at_own_positions(c, x, dim).index), &shape);
}

static Value *scatter_source(const Call *c, const Shape *shape) {
    if (!c->x[3] || c->x[3]->is_scalar)
        return scalar_in(c, c->arg[3], c->dtype);
    Value *source = with_a_dim(c->x[3]);
    require_same_dtypes(c, c->x[0], source);
    require(c, source->rank == shape->rank, "the source must have as many dims as the index");
    for (int dim = 0; dim < shape->rank; dim++) {
        require(c, shape->dim[dim].value <= source->shape[dim].value,
                "the index is larger than the source in dim %d", dim);
        source = t_narrow(source, dim, size_of(0), shape->dim[dim]);
    }
    return source;
}

static Value *scatter_with(const Call *c, Prim combine) {
    Value *x = with_a_dim(c->x[0]);
    int dim = dim_arg(c, 1, x);
    if (value_count(c->x[2]).value == 0)
        return c->x[0];
    Indexing all = at_own_positions(c, x, dim);
    Value *source = scatter_source(c, &all.shape);
    return shaped_like_self(c, t_scatter(x, all.index, source, combine, all.from_picks));
}

static Value *scatter(const Call *c) {
    return scatter_with(c, (Prim)c->variant);
}

static Value *scatter_combining(const Call *c) {
    return scatter_with(c, choice_arg(c, 4, "add|multiply") == 0 ? P_ADD : P_MUL);
}

/* The coordinates of the true elements, one vector for each dim of the mask. */
static void coordinates_of_true(const Call *c, Value *mask, Value **coordinates) {
    Value *places = places_of_true(c, t_flatten(t_cast(mask, BOOL)));
    for (int dim = mask->rank - 1; dim >= 0; dim--) {
        Value *size = t_size(places, mask->shape[dim]);
        coordinates[dim] = dim ? t_binary(P_FMOD, places, size) : places;
        places = dim ? t_div(places, size) : places;
    }
}

/* Column-major, as in eager. */
static Value *nonzero(const Call *c) {
    Value *x = c->x[0], *columns[MAX_RANK] = {0};
    coordinates_of_true(c, with_a_dim(x), columns);
    for (int dim = 0; dim < with_a_dim(x)->rank; dim++)
        columns[dim] = t_unsqueeze(columns[dim], 0);
    Value *by_dim =
        x->rank ? t_cat(columns, x->rank, 0) : t_narrow(columns[0], 0, size_of(0), size_of(0));
    return t_transpose(by_dim, 0, 1);
}

static Value *masked_select(const Call *c) {
    require(c, c->x[1]->dtype == BOOL, "needs a bool mask");
    Shape shape = value_shape(c->x[0]), mask = value_shape(c->x[1]);
    require(c, shape_broadcast(&shape, &mask, &shape), "the mask does not broadcast");
    Value *places = places_of_true(c, t_flatten(t_expand(c->x[1], &shape)));
    return t_gather(t_flatten(t_expand(c->x[0], &shape)), &places);
}

static bool is_mask(const Value *index) {
    return index->dtype == BOOL || index->dtype == U8;
}

/* The indices of x[...], where a mask stands for as many dims as it has. */
static Indexing by_list(const Call *c) {
    Value *x = c->x[0], *picks[MAX_RANK] = {0};
    int dim = 0;
    for (int i = 0; i < c->arg[1].count; i++) {
        Value *index = c->arg[1].items[i].kind == ARG_VALUE ? c->arg[1].items[i].value : NULL;
        int covered = index && is_mask(index) ? index->rank : 1;
        require(c, dim + covered <= x->rank, "too many indices for %s", value_type_text(x));
        if (covered == 0)
            graph_unsupported(c->graph, "tgdb lacks indexing with a mask of rank 0");
        if (index && is_mask(index)) {
            Shape masked = shape_from(x->shape + dim, covered), mask = value_shape(index);
            require(c, shape_equal(&masked, &mask), "the mask %s does not fit %s",
                    value_type_text(index), value_type_text(x));
            coordinates_of_true(c, index, picks + dim);
        } else if (index) {
            picks[dim] = wrapped_index(c, index, x->shape[dim]);
        }
        dim += covered;
    }
    return complete_indices(c, x, picks);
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
    Indexing all = by_list(c);
    DimOrder order = indexed_order(c->x[0], &all);
    Value *gathered = t_gather(c->x[0], all.index);
    return t_permute(gathered, &order) == gathered ? gathered : t_copy_in_order(gathered, &order);
}

/* x[mask] = number needs no count of the mask, and so no data-dependent size. */
static Value *filled_under_mask(const Call *c) {
    Arg list = c->arg[1];
    Value *x = c->x[0], *mask = list.count == 1 ? list.items[0].value : NULL;
    if (!mask || !is_mask(mask) || mask->rank > x->rank || c->arg[3].flag ||
        value_count(c->x[2]).value != 1)
        return NULL;
    Shape masked = shape_from(x->shape, mask->rank), own = value_shape(mask);
    if (!shape_equal(&masked, &own))
        return NULL;
    Value *condition = followed_by(t_cast(mask, BOOL), x->rank - mask->rank);
    return t_where(condition, t_reshape(c->x[2], &(Shape){0}), x);
}

static Value *index_put(const Call *c) {
    require_same_dtypes(c, c->x[0], c->x[2]);
    Value *filled = filled_under_mask(c), *values = c->x[2];
    if (filled)
        return filled;
    Indexing all = by_list(c);
    while (values->rank > all.shape.rank && values->shape[0].value == 1)
        values = t_squeeze(values, 1);
    return t_scatter(c->x[0], all.index, t_expand(values, &all.shape),
                     c->arg[3].flag ? P_ADD : P_COPY, all.from_picks);
}

#define PUT "(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=false)"
#define ALONG "(Tensor self, int dim, Tensor index"

const OpRow index_ops[] = {
    {"embedding(Tensor weight, Tensor indices, int padding_idx=-1, bool scale_grad_by_freq=false, "
     "bool sparse=false)",
     embedding},
    {"index_select" ALONG ")", index_select},
    {"index_add" ALONG ", Tensor source, *, Scalar alpha=1)", index_update, OP_IN_PLACE, P_ADD},
    {"index_copy" ALONG ", Tensor source)", index_update, OP_IN_PLACE, P_COPY},
    {"index_fill.int_Scalar|int_Tensor" ALONG ", Operand value)", index_fill,
     OP_KEEPS_ORDER | OP_IN_PLACE},
    {"gather" ALONG ", *, bool sparse_grad=false)", gather},
    {"scatter.src" ALONG ", Tensor src)", scatter, OP_IN_PLACE, P_COPY},
    {"scatter.value" ALONG ", Scalar value)", scatter, OP_IN_PLACE, P_COPY},
    {"scatter.reduce" ALONG ", Tensor src, *, str reduce)", scatter_combining, OP_IN_PLACE},
    {"scatter.value_reduce" ALONG ", Scalar value, *, str reduce)", scatter_combining, OP_IN_PLACE},
    {"scatter_add" ALONG ", Tensor src)", scatter, OP_IN_PLACE, P_ADD},
    {"index.Tensor(Tensor self, Tensor?[] indices)", index_by_list, OP_OWN_ORDER},
    {"_unsafe_index.Tensor(Tensor self, Tensor?[] indices)", index_by_list, OP_OWN_ORDER},
    {"index_put" PUT, index_put, OP_KEEPS_ORDER | OP_IN_PLACE},
    {"_unsafe_index_put" PUT, index_put, OP_KEEPS_ORDER},
    {"nonzero(Tensor self)", nonzero, OP_OWN_ORDER},
    {"masked_select(Tensor self, Tensor mask)", masked_select},
    {0},
};
