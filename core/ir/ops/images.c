#include "ir/ops/images.h"

#include "ir/ops/layer.h"

void require_planes(const Call *c, const Value *x, int spatial) {
    require(c, x->rank == spatial + 1 || x->rank == spatial + 2, "needs rank %d or %d", spatial + 1,
            spatial + 2);
    for (int dim = x->rank - spatial - 1; dim < x->rank; dim++)
        require(c, x->shape[dim].value > 0, "only the batch may be empty");
}

void require_gradient(const Call *c, const Value *gradient, const Shape *shape) {
    Shape own = value_shape(gradient);
    require(c, shape_equal(&own, shape), "the gradient must have the shape %s, but is %s",
            shape_text(c->graph, shape), value_type_text(gradient));
    require_same_dtypes(c, gradient, c->x[1]);
}

Shape resized_shape(const Value *x, int spatial, const Size *sizes) {
    Shape shape = value_shape(x);
    for (int dim = 0; dim < spatial; dim++)
        shape.dim[x->rank - spatial + dim] = sizes[dim];
    return shape;
}

Value *zeros_of(const Value *like, const Shape *shape) {
    return t_expand(t_number(like, 0), shape);
}

static Shape merged_shape(const Shape *shape, int count) {
    Shape merged = shape_from(shape->dim, shape->rank - count);
    merged.dim[merged.rank++] = shape_count_in(shape, ~dims_below(shape->rank - count));
    return merged;
}

Value *merge_last_dims(Value *x, int count) {
    Shape shape = value_shape(x), merged = merged_shape(&shape, count);
    return t_reshape(x, &merged);
}

Value *in_format(Value *x, bool is_channels_last) {
    DimOrder order = is_channels_last ? order_channels_last(x->rank) : order_row_major();
    return t_copy_in_order(x, &order);
}

bool is_channels_last_batch(const Value *x, int spatial) {
    return spatial > 1 && x->rank == spatial + 2 && value_looks_channels_last(x);
}

/* Each rounding of a partial sum is at most that of all the terms' magnitudes together. */
Value *as_summands(Value *terms, DType dtype, int64_t roundings) {
    return roundings < 1 ? t_widen(terms) : t_may_round_often(t_widen(terms), dtype, roundings);
}

Value *zero_with_error(const Value *like, DType dtype, int ulps) {
    Value *one = t_number(like, 1);
    return t_sub(as_summands(t_may_err(one, ulps), dtype, 2 * (int64_t)ulps + 1), one);
}

/* `picked` is the shape of a tensor of that rank once `places` has indexed its `dim`. */
static void indices_along(const Shape *picked, int rank, int dim, Value *places, Value **indices) {
    for (int other = 0; other < rank; other++)
        indices[other] = other == dim ? t_append_dims(places, rank - 1 - dim)
                                      : t_positions(places->graph, picked,
                                                    other < dim ? other : other + places->rank - 1);
}

Value *pick_along(Value *x, int dim, Value *places) {
    graph_require(x->graph, x->rank + places->rank - 1 <= MAX_RANK,
                  "a tensor has at most %d dimensions", MAX_RANK);
    Shape picked = shape_from(x->shape, dim);
    for (int own = 0; own < places->rank; own++)
        picked.dim[picked.rank++] = places->shape[own];
    for (int later = dim + 1; later < x->rank; later++)
        picked.dim[picked.rank++] = x->shape[later];
    Value *indices[MAX_RANK];
    indices_along(&picked, x->rank, dim, places, indices);
    return t_gather(x, indices);
}

Value *add_along(Value *x, int dim, Value *places, Size size) {
    DimSet colliding = dims_below(places->rank) << dim;
    Shape picked = value_shape(x), sums = shape_without(&picked, colliding & ~(1U << dim));
    sums.dim[dim] = size;
    Value *indices[MAX_RANK];
    indices_along(&picked, sums.rank, dim, places, indices);
    return t_scatter(zeros_of(x, &sums), indices, x, P_ADD, colliding);
}

Value *scatter_in_planes(const Shape *shape, int spatial, Value *values, Value *places,
                         Prim combine) {
    int leading = shape->rank - spatial;
    Shape planes = merged_shape(shape, spatial), written = value_shape(values);
    Value *indices[MAX_RANK];
    for (int dim = 0; dim < leading; dim++)
        indices[dim] = t_positions(values->graph, &written, dim);
    indices[leading] = places;
    DimSet colliding = dims_below(values->rank) & ~dims_below(leading);
    return t_reshape(t_scatter(zeros_of(values, &planes), indices, values, combine, colliding),
                     shape);
}

Value *clamp_place(Value *place, Size size) {
    return t_min(t_maxn(place, 0), t_size(place, size_offset(size, -1)));
}

Value *is_place_inside(Value *place, Size size) {
    return t_and(t_gen(place, 0), t_lt(place, t_size(place, size)));
}

Value *has_non_finite(Value *x, DimSet dims) {
    Value *wide = t_widen(x);
    return t_reduce(t_is_nan(t_sub(wide, wide)), P_ADD, dims);
}
