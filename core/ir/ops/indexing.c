#include "ir/ops/indexing.h"

Value *as_index(const Call *c, Value *index) {
    require(c, index->dtype == I64 || index->dtype == I32 || value_count(index).value == 0,
            "needs i64 or i32 indices, got %s", dtype_name(index->dtype));
    return t_cast(index, I64);
}

Value *wrapped_index(const Call *c, Value *index, Size size) {
    index = as_index(c, index);
    return t_where(t_ltn(index, 0), t_add(index, t_size(index, size)), index);
}

bool is_mask(const Value *index) {
    return index->dtype == BOOL || index->dtype == U8;
}

Value *with_a_dim(Value *x) {
    return x->rank ? x : t_unsqueeze(x, 0);
}

Value *shaped_like_self(const Call *c, Value *result) {
    return c->x[0]->rank ? result : t_reshape(result, &(Shape){0});
}

void unravel(Value *places, const Shape *shape, Value **coordinates) {
    for (int dim = shape->rank - 1; dim >= 0; dim--) {
        Value *size = t_size(places, shape->dim[dim]);
        coordinates[dim] = dim ? t_binary(P_FMOD, places, size) : places;
        places = dim ? t_div(places, size) : places;
    }
}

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
    require(c, count > 0, "needs an index tensor, or a mask with at least one dim");
    require(c, x->rank - count + common.rank <= MAX_RANK, "gives too many dims");
    int place = count && last - first + 1 == count ? first : 0, to = 0;
    Indexing all = {.shape.rank = x->rank - count + common.rank,
                    .from_picks = dims_below(common.rank) << place};
    for (int dim = 0; dim < common.rank; dim++)
        all.shape.dim[place + dim] = common.dim[dim];
    for (int dim = 0; dim < x->rank; dim++) {
        if (picks[dim]) {
            all.picked |= 1U << dim;
            all.index[dim] = t_append_dims(picks[dim], all.shape.rank - place - common.rank);
            continue;
        }
        to += to == place ? common.rank : 0;
        all.shape.dim[to] = x->shape[dim];
        all.index[dim] = t_append_dims(t_iota(c->graph, x->shape[dim]), all.shape.rank - ++to);
    }
    return all;
}

Indexing along_dim(const Call *c, const Value *x, int dim, Value *index) {
    Value *picks[MAX_RANK] = {0};
    picks[dim] = as_index(c, index);
    return complete_indices(c, x, picks);
}

Indexing along_dim_arg(const Call *c, const Value *x) {
    require(c, c->x[2]->rank <= 1, "the index must be a vector");
    return along_dim(c, x, dim_arg(c, 1, c->x[0]), with_a_dim(c->x[2]));
}

Indexing at_own_positions(const Call *c, const Value *x, int dim, Value *index) {
    index = with_a_dim(as_index(c, index));
    require(c, index->rank == x->rank, "the index must have as many dims as the tensor");
    Indexing all = {.shape = value_shape(index), .from_picks = 1U << dim};
    for (int other = 0; other < x->rank; other++) {
        require(c, other == dim || index->shape[other].value <= x->shape[other].value,
                "the index is larger than the tensor in dim %d", other);
        all.index[other] = other == dim ? index : t_positions(c->graph, &all.shape, other);
    }
    return all;
}

Indexing by_list(const Call *c, Arg list) {
    Value *x = c->x[0], *picks[MAX_RANK] = {0};
    int dim = 0;
    require(c, list.count <= x->rank, "too many indices for %s", value_type_text(x));
    for (int i = 0; i < list.count; i++) {
        Value *index = list.items[i].kind == ARG_VALUE ? list.items[i].value : NULL;
        int covered = index && is_mask(index) ? index->rank : 1;
        require(c, dim + covered <= x->rank, "too many indices for %s", value_type_text(x));
        if (covered == 0) /* unlike Python's x[mask], ATen passes over a mask of rank 0 */
            continue;
        if (index && is_mask(index)) {
            Shape masked = shape_from(x->shape + dim, covered), mask = value_shape(index);
            require(c, shape_equal(&masked, &mask), "the mask %s does not fit %s",
                    value_type_text(index), value_type_text(x));
            unravel(places_of_true(c, t_flatten(t_cast(index, BOOL))), &mask, picks + dim);
        } else if (index) {
            picks[dim] = wrapped_index(c, index, x->shape[dim]);
        }
        dim += covered;
    }
    return complete_indices(c, x, picks);
}

Arg clamped_list(const Call *c, Arg list) {
    const Value *x = c->x[0];
    require(c, list.count <= x->rank, "too many indices for %s", value_type_text(x));
    Value *clamped[MAX_RANK] = {0};
    for (int dim = 0; dim < list.count; dim++) {
        if (list.items[dim].kind != ARG_VALUE)
            continue;
        Value *index = as_index(c, list.items[dim].value);
        Value *lowest = t_size(index, size_sub(size_of(0), x->shape[dim]));
        Value *highest = t_size(index, size_offset(x->shape[dim], -1));
        clamped[dim] = t_min(t_max(index, lowest), highest);
    }
    return arg_of_values(&c->graph->arena, clamped, list.count);
}
