#include "ir/ops/view_args.h"

#include <inttypes.h>

Size index_arg(const Call *c, int index, Size size) {
    Size given = c->arg[index].size;
    require(c, given.value >= -size.value && given.value < size.value,
            "index %" PRId64 " is out of range for a dim of size %" PRId64, given.value,
            size.value);
    return size_is_negative(given) ? size_add(given, size) : given;
}

static Size clamped(Size size, Size low, Size high) {
    const int64_t beyond_any_size = (int64_t)1 << 60; /* Python's way to say "to the end" */
    if (size.value >= beyond_any_size)
        return high;
    return size_less(size, low) ? low : size_less(high, size) ? high : size;
}

static Size bound_arg(const Call *c, int index, Size size, Size otherwise) {
    if (!is_given(c, index))
        return otherwise;
    Size given = c->arg[index].size;
    return size_is_negative(given) ? size_add(given, size) : given;
}

Value *slice_by_args(const Call *c, Value *x, int first) {
    require(c, x->rank > 0, "cannot slice a tensor of rank 0");
    int dim = dim_arg(c, first, x);
    Size size = x->shape[dim], step = c->arg[first + 3].size, zero = size_of(0);
    require(c, step.value > 0, "the step must be positive");
    Size start = clamped(bound_arg(c, first + 1, size, zero), zero, size);
    Size span = size_sub(clamped(bound_arg(c, first + 2, size, size), start, size), start);
    if (step.value > INT32_MAX && step.value > span.value) /* the stride would overflow */
        return t_narrow(x, dim, start, size_of(size_less(zero, span)));
    return t_slice(x, dim, start, size_floordiv(size_add(span, size_offset(step, -1)), step), step);
}

Value *diagonal_by_args(const Call *c, Value *x, int first) {
    int rows = dim_arg(c, first + 1, x), columns = dim_arg(c, first + 2, x);
    require(c, rows != columns, "needs two different dims");
    Size offset = c->arg[first].size;
    ViewMap map = {0};
    bool is_below = size_is_negative(offset);
    map.start[is_below ? rows : columns] = is_below ? size_sub(size_of(0), offset) : offset;
    Size height = size_sub(x->shape[rows], map.start[rows]);
    Size width = size_sub(x->shape[columns], map.start[columns]);
    Size length = size_less(height, width) ? height : width;
    if (!size_less(size_of(0), length))
        length = map.start[rows] = map.start[columns] = size_of(0);
    for (int dim = 0; dim < x->rank; dim++)
        if (dim != rows && dim != columns)
            view_add_dim(c->graph, &map, x->shape[dim], dim, size_of(1));
    view_add_dim(c->graph, &map, length, rows, size_of(1));
    map.step[map.shape.rank - 1][columns] = size_of(1);
    return t_view(x, &map);
}

void require_true_strides(const Call *c) {
    const Value *outer = c->x[0]->root->stands_for;
    if (outer && outer->root->node->op->flags & OP_FALSE_VIEW)
        graph_unsupported(c->graph, "tgdb lacks the strides of what %s gives",
                          outer->root->node->op->name);
}

Value *strided_by_args(const Call *c, Value *flat, int first) {
    require_true_strides(c);
    Shape shape = shape_arg(c, first), strides = shape_arg(c, first + 1);
    Size offset = is_given(c, first + 2) ? c->arg[first + 2].size : c->x[0]->offset;
    require(c, shape.rank == strides.rank, "needs as many strides as sizes");
    require(c, offset.value >= 0, "the offset cannot be negative");
    for (int dim = 0; dim < strides.rank; dim++)
        require(c, strides.dim[dim].value >= 0, "a stride cannot be negative");
    return t_strided(flat, &shape, strides.dim, offset);
}

int existing_dim(const Call *c, int index) {
    require(c, c->x[0]->rank > 0, "needs a tensor with at least one dim");
    return dim_arg(c, index, c->x[0]);
}

DimOrder order_of_strides(const Call *c, const Shape *shape, int index) {
    Shape strides = shape_arg(c, index);
    require(c, shape->rank == strides.rank, "needs as many strides as sizes");
    Layout layout = {.rank = shape->rank};
    shape_values(&strides, layout.strides);
    DimOrder order = order_following(shape, &layout, 1);
    Shape dense = strides_dense(shape, &order);
    for (int dim = 0; dim < shape->rank && shape_count(shape).value > 0; dim++)
        if (shape->dim[dim].value > 1 && dense.dim[dim].value != strides.dim[dim].value)
            graph_unsupported(c->graph, "tgdb lacks new tensors with gaps or overlaps");
    return order;
}
