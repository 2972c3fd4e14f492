/* build_view.c: the words of build.h that only move elements. */
#include "ir/build.h"

#include <inttypes.h>

void view_add_dim(Graph *graph, ViewMap *map, Size size, int from, Size step) {
    graph_require(graph, map->shape.rank < MAX_RANK, "a tensor has at most %d dimensions",
                  MAX_RANK);
    if (from >= 0)
        map->step[map->shape.rank][from] = step;
    map->shape.dim[map->shape.rank++] = size;
}

static void keep_dim(const Value *x, ViewMap *map, int dim) {
    view_add_dim(x->graph, map, x->shape[dim], dim, size_of(1));
}

static bool is_identity(const Value *x, const ViewMap *map) {
    for (int to = 0; map->shape.rank == x->rank && to < x->rank; to++) {
        if (!size_same(map->shape.dim[to], x->shape[to]) || !size_same(map->start[to], size_of(0)))
            return false;
        for (int from = 0; from < x->rank; from++)
            if (!size_same(map->step[to][from], size_of(to == from)))
                return false;
    }
    return map->shape.rank == x->rank;
}

Value *t_view(Value *x, const ViewMap *map) {
    if (is_identity(x, map))
        return x;
    Arena *arena = &x->graph->arena;
    Arg *steps = ARENA_NEW(arena, Arg, map->shape.rank * x->rank);
    for (int to = 0; to < map->shape.rank; to++)
        for (int from = 0; from < x->rank; from++)
            steps[to * x->rank + from] = arg_size(map->step[to][from]);
    return T_PRIM(
        x->graph, P_VIEW, arg_value(x), arg_of_sizes(arena, map->shape.dim, map->shape.rank),
        arg_of_sizes(arena, map->start, x->rank), arg_list(steps, map->shape.rank * x->rank));
}

Value *t_permute(Value *x, const DimOrder *order) {
    ViewMap map = {0};
    for (int dim = 0; dim < x->rank; dim++)
        keep_dim(x, &map, order->dim[dim]);
    return t_view(x, &map);
}

Value *t_unpermute(Value *x, const DimOrder *order) {
    DimOrder inverse = order_row_major();
    for (int dim = 0; dim < x->rank; dim++)
        inverse.dim[order->dim[dim]] = dim;
    return t_permute(x, &inverse);
}

Value *t_transpose(Value *x, int a, int b) {
    DimOrder order = order_row_major();
    order.dim[a] = b;
    order.dim[b] = a;
    return t_permute(x, &order);
}

Value *t_move_dim(Value *x, int from, int to) {
    DimOrder order = order_row_major();
    for (int dim = 0, next = 0; dim < x->rank; dim++) {
        next += next == from;
        order.dim[dim] = dim == to ? from : next++;
    }
    return t_permute(x, &order);
}

Value *t_expand(Value *x, const Shape *shape) {
    Graph *graph = x->graph;
    ViewMap map = {0};
    bool fits = x->rank <= shape->rank;
    for (int to = 0; fits && to < shape->rank; to++) {
        int from = to - (shape->rank - x->rank);
        bool is_kept = from >= 0 && x->shape[from].value == shape->dim[to].value;
        fits = is_kept || from < 0 || x->shape[from].value == 1;
        view_add_dim(graph, &map, is_kept ? x->shape[from] : shape->dim[to], is_kept ? from : -1,
                     size_of(1));
    }
    graph_require(graph, fits, "%s does not broadcast to %s", value_type_text(x),
                  shape_text(graph, shape));
    return t_view(x, &map);
}

Value *t_slice(Value *x, int dim, Size start, Size length, Size step) {
    ViewMap map = {0};
    for (int from = 0; from < x->rank; from++)
        keep_dim(x, &map, from);
    map.shape.dim[dim] = length;
    map.start[dim] = start;
    map.step[dim][dim] = step;
    return t_view(x, &map);
}

Value *t_narrow(Value *x, int dim, Size start, Size length) {
    return t_slice(x, dim, start, length, size_of(1));
}

static ViewMap map_without(const Value *x, DimSet dims) {
    ViewMap map = {0};
    for (int from = 0; from < x->rank; from++)
        if (!dims_have(dims, from))
            keep_dim(x, &map, from);
    return map;
}

Value *t_select(Value *x, int dim, Size index) {
    ViewMap map = map_without(x, 1U << dim);
    map.start[dim] = index;
    return t_view(x, &map);
}

Value *t_squeeze(Value *x, DimSet dims) {
    ViewMap map = map_without(x, dims);
    return t_view(x, &map);
}

/* The new dim gets the stride that PyTorch gives it, though no element depends on that. */
Value *t_unsqueeze(Value *x, int dim) {
    ViewMap map = {0};
    for (int from = 0; from <= x->rank; from++) {
        if (from == dim && dim < x->rank)
            view_add_dim(x->graph, &map, size_of(1), dim, x->shape[dim]);
        else if (from == dim)
            view_add_dim(x->graph, &map, size_of(1), -1, size_of(0));
        if (from < x->rank)
            keep_dim(x, &map, from);
    }
    return t_view(x, &map);
}

Value *t_append_dims(Value *x, int count) {
    while (count-- > 0)
        x = t_unsqueeze(x, x->rank);
    return x;
}

Value *t_along_channels(Value *vector, int rank) {
    return t_append_dims(vector, rank - 1 - vector->rank);
}

Value *t_strided(Value *flat, const Shape *shape, const Size *strides, Size offset) {
    ViewMap map = {.start = {offset}};
    for (int dim = 0; dim < shape->rank; dim++)
        view_add_dim(flat->graph, &map, shape->dim[dim], 0, strides[dim]);
    return t_view(flat, &map);
}

static Value *add_reshape(Value *x, const Shape *shape) {
    return T_PRIM(x->graph, P_RESHAPE, arg_value(x),
                  arg_of_sizes(&x->graph->arena, shape->dim, shape->rank));
}

Value *t_reshape(Value *x, const Shape *shape) {
    Shape own = value_shape(x);
    return shape_same(&own, shape) ? x : add_reshape(x, shape);
}

Value *t_expand_as(Value *x, const Value *like) {
    Shape shape = value_shape(like);
    return t_expand(x, &shape);
}

Value *t_reshape_as(Value *x, const Value *like) {
    Shape shape = value_shape(like);
    return t_reshape(x, &shape);
}

Value *t_flatten(Value *x) {
    Shape flat = SHAPE(value_count(x));
    return t_reshape(x, &flat);
}

Value *t_storage(Value *x) {
    DimOrder order = value_order(x->root);
    return t_flatten(t_permute(x->root, &order));
}

Value *t_copy(Value *x) {
    return T_PRIM(x->graph, P_COPY, arg_value(x));
}

Value *t_copy_in_order(Value *x, const DimOrder *order) {
    return t_unpermute(t_copy(t_permute(x, order)), order);
}

Value *t_as_scalar(Value *x) {
    return x->is_scalar ? x : T_PRIM(x->graph, P_ITEM, arg_value(x));
}

Value *t_as_tensor(Value *x) {
    return x->is_scalar ? add_reshape(x, &(Shape){0}) : x;
}
