/* broadcast.c: views that add dims to a tensor, or repeat it along them. */
#include "ir/define.h"

static Value *expand(const Call *c) {
    Value *x = c->x[0];
    Shape shape = c->x[1] ? value_shape(c->x[1]) : shape_arg(c, 1);
    for (int dim = 0, added = shape.rank - x->rank; added >= 0 && dim < x->rank; dim++)
        if (shape.dim[dim + added].value == -1)
            shape.dim[dim + added] = x->shape[dim];
    return t_expand(x, &shape);
}

static Value *broadcast_in_dim(const Call *c) {
    Value *x = c->x[0];
    Shape shape = shape_arg(c, 1);
    Arg places = c->arg[2];
    require(c, places.count == x->rank, "needs a place for each of the %d dims", x->rank);
    int kept = 0;
    for (int dim = 0; dim < shape.rank; dim++) {
        if (kept < places.count && places.items[kept].size.value == dim)
            kept++;
        else
            x = t_unsqueeze(x, dim);
    }
    require(c, kept == places.count, "broadcast_dimensions must rise, and lie within the shape");
    return t_expand(x, &shape);
}

static Value *broadcast_tensors(const Call *c) {
    Arg list = c->arg[0];
    Shape common = {0};
    for (int i = 0; i < list.count; i++) {
        Shape own = value_shape(list.items[i].value);
        require(c, shape_broadcast(&common, &own, &common), "the tensors do not broadcast");
    }
    for (int i = 0; i < list.count; i++)
        yield(c, t_expand(list.items[i].value, &common));
    return NULL;
}

/* The variant is the least rank. The third dim comes last, and the others first. */
static Value *with_least_rank(const Call *c) {
    Value *x = c->x[0];
    while (x->rank < c->variant)
        x = t_unsqueeze(x, x->rank == 2 ? 2 : 0);
    return x;
}

static Value *meshgrid(const Call *c) {
    Arg list = c->arg[0];
    require(c, list.count > 0 && list.count <= MAX_RANK, "needs 1 to %d tensors", MAX_RANK);
    bool is_xy = c->op->params.count > 1 && choice_arg(c, 1, "ij|xy") == 1 && list.count > 1;
    Shape grid = {.rank = list.count};
    for (int i = 0; i < list.count; i++) {
        require(c, list.items[i].value->rank <= 1, "needs vectors, or tensors of rank 0");
        require_same_dtypes(c, list.items[0].value, list.items[i].value);
        grid.dim[is_xy && i < 2 ? 1 - i : i] = value_count(list.items[i].value);
    }
    for (int i = 0; i < list.count; i++) {
        Shape line = shape_with_ones(&grid, ~(1U << (is_xy && i < 2 ? 1 - i : i)));
        yield(c, t_expand(t_reshape(list.items[i].value, &line), &grid));
    }
    return NULL;
}

enum { VIEWS = OP_VIEW | OP_GIVES_LIST };

const OpRow broadcast_ops[] = {
    {"expand(Tensor self, int[] size, *, bool implicit=false)", expand, OP_VIEW | OP_HAS_COPY},
    {"expand_as(Tensor self, Tensor other)", expand, OP_VIEW},
    {"broadcast_to(Tensor self, int[] size)", expand, OP_VIEW},
    {"prims.broadcast_in_dim(Tensor a, int[] shape, int[] broadcast_dimensions)", broadcast_in_dim,
     OP_VIEW},
    {"broadcast_tensors(Tensor[] tensors)", broadcast_tensors, VIEWS},
    {"atleast_1d(Tensor self)", with_least_rank, OP_VIEW, 1},
    {"atleast_2d(Tensor self)", with_least_rank, OP_VIEW, 2},
    {"atleast_3d(Tensor self)", with_least_rank, OP_VIEW, 3},
    {"meshgrid(Tensor[] tensors)", meshgrid, VIEWS},
    {"meshgrid.indexing(Tensor[] tensors, *, str indexing)", meshgrid, VIEWS},
    {0},
};
