/* affine.c: the sampling grids of affine maps. */
#include "ir/ops/images.h"

/* The middles of the elements, or with aligned corners, from -1 to 1. */
static Value *even_coordinates(const Call *c, const Shape *plane, int dim) {
    Size size = plane->dim[dim];
    Value *place = t_cast(t_positions(c->graph, plane, dim), dtype_arithmetic(c->dtype));
    if (size.value == 1)
        return t_expand(place, plane);
    Value *last = t_size(place, size_offset(size, -1));
    Value *x = t_subn(t_div(t_muln(place, 2), last), 1);
    x = t_add(x, zero_with_error(x, c->dtype, 2)); /* as linspace has, which steps from the ends */
    if (!c->arg[2].flag)
        x = t_may_round(t_div(t_may_round(t_mul(x, last), c->dtype), t_size(x, size)), c->dtype);
    return t_expand(x, plane);
}

/* [points, 1, a point's coordinates from the last dim to the first, and then 1] */
static Value *base_grid(const Call *c, Shape *grid) {
    Shape image = shape_arg(c, 1);
    require(c, image.rank == 4 || image.rank == 5, "'size' needs 4 or 5 numbers");
    Shape plane = shape_from(image.dim + 2, image.rank - 2);
    Value *columns[MAX_SPATIAL + 1];
    *grid = SHAPE(image.dim[0]);
    for (int dim = 0; dim < plane.rank; dim++) {
        require(c, plane.dim[dim].value > 0, "a spatial dim cannot be empty");
        columns[plane.rank - 1 - dim] = t_unsqueeze(t_flatten(even_coordinates(c, &plane, dim)), 1);
        grid->dim[grid->rank++] = plane.dim[dim];
    }
    grid->dim[grid->rank++] = size_of(plane.rank);
    Shape column = SHAPE(shape_count(&plane), size_of(1));
    columns[plane.rank] =
        t_expand(t_const(c->graph, arg_int(1), dtype_arithmetic(c->dtype)), &column);
    return t_unsqueeze(t_cat(columns, plane.rank + 1, 1), 1);
}

static Value *affine_grid(const Call *c) {
    Shape grid;
    Value *base = base_grid(c, &grid);

    Shape theta = value_shape(c->x[0]);
    Shape wanted = SHAPE(grid.dim[0], grid.dim[grid.rank - 1], base->shape[2]);
    require(c, shape_equal(&theta, &wanted), "theta must have the shape %s",
            shape_text(c->graph, &wanted));
    Value *moved = t_sum_away(t_mul(base, t_unsqueeze(t_widen(c->x[0]), 1)), 1U << 3);
    return t_cast(t_reshape(moved, &grid), c->dtype);
}

static Value *affine_grid_backward(const Call *c) {
    Shape grid;
    Value *base = base_grid(c, &grid);
    require_gradient(c, c->x[0], &grid);
    Shape points = SHAPE(grid.dim[0], base->shape[0], grid.dim[grid.rank - 1], size_of(1));
    Value *terms = t_mul(t_reshape(t_widen(c->x[0]), &points), base);
    return t_cast(t_sum_away(terms, 1U << 1), c->dtype);
}

const OpRow affine_ops[] = {
    {"affine_grid_generator(Tensor theta, int[] size, bool align_corners)", affine_grid,
     OP_FLOATS_ONLY},
    {"affine_grid_generator_backward(Tensor grad, int[] size, bool align_corners)",
     affine_grid_backward, OP_FLOATS_ONLY},
    {0},
};
