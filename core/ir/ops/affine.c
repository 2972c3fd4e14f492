/* affine.c: the sampling grids of affine maps. */
#include "ir/ops/planes.h"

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

/* [batch, points, coordinates from the last dim's on, and a 1] */
static Value *base_grid(const Call *c, Shape *grid) {
    Shape image = shape_arg(c, 1);
    require(c, image.rank == 4 || image.rank == 5, "'size' needs 4 or 5 numbers");
    Shape plane = shape_from(image.dim + 2, image.rank - 2);
    Value *columns[MAX_SPATIAL + 1];
    *grid = SHAPE(image.dim[0]);
    for (int dim = 0; dim < plane.rank; dim++) {
        columns[plane.rank - 1 - dim] = t_unsqueeze(t_flatten(even_coordinates(c, &plane, dim)), 1);
        grid->dim[grid->rank++] = plane.dim[dim];
    }
    grid->dim[grid->rank++] = size_of(plane.rank);
    Shape column = value_shape(columns[0]);
    columns[plane.rank] = t_expand(t_number(columns[0], 1), &column);
    Shape batched = SHAPE(image.dim[0], column.dim[0], size_of(plane.rank + 1));
    return t_expand(t_cat(columns, plane.rank + 1, 1), &batched);
}

static Value *affine_grid(const Call *c) {
    Shape grid;
    Value *base = base_grid(c, &grid);
    require_rank(c, 0, 3);
    Value *moved = t_matmul(base, t_transpose(t_widen(c->x[0]), 1, 2));
    return t_cast(t_reshape(moved, &grid), c->dtype);
}

static Value *affine_grid_backward(const Call *c) {
    Shape grid;
    Value *base = base_grid(c, &grid);
    require_gradient(c, c->x[0], &grid);
    Value *gradient =
        merge_last_dims(t_move_dim(t_widen(c->x[0]), grid.rank - 1, 1), grid.rank - 2);
    return t_cast(t_matmul(gradient, base), c->dtype);
}

const OpRow affine_ops[] = {
    {"affine_grid_generator(Tensor theta, int[] size, bool align_corners)", affine_grid,
     OP_FLOATS_ONLY},
    {"affine_grid_generator_backward(Tensor grad, int[] size, bool align_corners)",
     affine_grid_backward, OP_FLOATS_ONLY},
    {0},
};
