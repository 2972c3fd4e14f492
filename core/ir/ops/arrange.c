/* arrange.c: new tensors whose elements come from fixed places in others. */
#include "ir/ops/window.h"

static Value **promoted_list(const Call *c) {
    Arg list = c->arg[0];
    require(c, list.count > 0, "needs at least one tensor");
    DType dtype = list.items[0].value->dtype;
    for (int i = 1; i < list.count; i++)
        dtype = dtype_promote(dtype, list.items[i].value->dtype);
    Value **parts = ARENA_NEW(&c->graph->arena, Value *, list.count);
    for (int i = 0; i < list.count; i++)
        parts[i] = t_cast(list.items[i].value, dtype);
    return parts;
}

/* For old programs' sake, PyTorch lets a tensor of shape [0] join anything. */
static Value *cat(const Call *c) {
    Value **parts = promoted_list(c);
    int count = 0;
    for (int i = 0; i < c->arg[0].count; i++) {
        require(c, parts[i]->rank > 0, "cannot join a tensor of rank 0; use stack");
        if (parts[i]->rank > 1 || parts[i]->shape[0].value > 0)
            parts[count++] = parts[i];
    }
    return count ? t_cat(parts, count, dim_arg(c, 1, parts[0])) : parts[0];
}

static Value *stack(const Call *c) {
    Value **parts = promoted_list(c);
    int rank = parts[0]->rank, dim = wrap_dim(c, int_arg(c, 1), rank + 1);
    for (int i = 0; i < c->arg[0].count; i++) {
        require(c, parts[i]->rank == rank, "needs tensors of one shape");
        parts[i] = t_unsqueeze(parts[i], dim);
    }
    return t_cat(parts, c->arg[0].count, dim);
}

static Value *flip(const Call *c) {
    Value *x = c->x[0];
    DimSet dims = c->arg[1].count ? dims_arg(c, 1, x) : 0;
    for (int dim = 0; dim < x->rank; dim++)
        if (dims_have(dims, dim))
            x = t_slice(x, dim, size_offset(x->shape[dim], -1), x->shape[dim], size_of(-1));
    return x;
}

static Value *repeat(const Call *c) {
    Value *x = c->x[0];
    Shape repeats = shape_arg(c, 1), shape = repeats;
    require(c, repeats.rank >= x->rank, "needs a count for each of the %d dims", x->rank);
    ViewMap map = {0};
    for (int dim = 0; dim < repeats.rank; dim++) {
        int from = dim - (repeats.rank - x->rank);
        if (!size_same(repeats.dim[dim], size_of(1)))
            view_add_dim(c->graph, &map, repeats.dim[dim], -1, size_of(0));
        if (from >= 0) {
            view_add_dim(c->graph, &map, x->shape[from], from, size_of(1));
            shape.dim[dim] = size_mul(shape.dim[dim], x->shape[from]);
        }
    }
    return t_reshape(t_view(x, &map), &shape);
}

static Value *rolled(Value *x, int dim, Size shift) {
    Size size = x->shape[dim];
    if (size.value == 0)
        return x;
    Size tail = size_mod(shift, size), head = size_sub(size, tail);
    Value *moved = t_narrow(x, dim, head, tail);
    return t_cat((Value *[]){moved, t_narrow(x, dim, size_of(0), head)}, 2, dim);
}

static Value *roll(const Call *c) {
    Value *x = c->x[0];
    Arg shifts = c->arg[1], dims = c->arg[2];
    Shape shape = value_shape(x);
    if (dims.count == 0 && shifts.count == 1)
        return t_reshape(rolled(t_flatten(x), 0, shifts.items[0].size), &shape);
    require(c, shifts.count == dims.count && dims.count && x->rank, "needs one shift for each dim");
    for (int i = 0; i < dims.count; i++)
        x = rolled(x, wrap_dim(c, dims.items[i].size.value, x->rank), shifts.items[i].size);
    return x;
}

/* The variant is true for the upper triangle. */
static Value *triangle(const Call *c) {
    Value *x = c->x[0];
    require(c, x->rank >= 2, "needs a matrix or a batch of them, got %s", value_type_text(x));
    Shape plane = shape_from(x->shape + x->rank - 2, 2);
    Value *columns = t_positions(c->graph, &plane, 1);
    Value *above = t_sub(columns, t_positions(c->graph, &plane, 0));
    Value *diagonal = t_size(above, c->arg[1].size);
    Value *is_kept = c->variant ? t_ge(above, diagonal) : t_le(above, diagonal);
    return t_where(is_kept, x, t_number(x, 0));
}

static Value *constant_pad(const Call *c) {
    Value *x = c->x[0], *fill = scalar_in(c, c->arg[2], c->dtype);
    Arg pad = c->arg[1];
    require(c, pad.count % 2 == 0 && pad.count <= 2 * x->rank,
            "needs two sizes for each padded dim");
    for (int i = 0; i < pad.count; i += 2)
        x = t_pad(x, x->rank - 1 - i / 2, pad.items[i].size, pad.items[i + 1].size, fill);
    return x;
}

/* `places` is a view of t_addresses(self). */
static Value *replace_part(const Call *c, Value *places) {
    Shape shape = value_shape(c->x[0]), part = value_shape(places), given = value_shape(c->x[1]);
    require(c, shape_equal(&part, &given), "the source is %s, but the part that it replaces is %s",
            shape_text(c->graph, &given), shape_text(c->graph, &part));
    Value *flat = t_flatten(c->x[0]), *source = t_cast(c->x[1], c->dtype);
    return t_reshape(t_scatter(flat, &places, source, P_COPY, 0), &shape);
}

static Value *slice_scatter(const Call *c) {
    return replace_part(c, slice_by_args(c, t_addresses(c->x[0]), 2));
}

static Value *select_scatter(const Call *c) {
    require(c, c->x[0]->rank > 0, "needs a tensor with at least one dim");
    int dim = dim_arg(c, 2, c->x[0]);
    return replace_part(c,
                        t_select(t_addresses(c->x[0]), dim, index_arg(c, 3, c->x[0]->shape[dim])));
}

static Value *diagonal_scatter(const Call *c) {
    return replace_part(c, diagonal_by_args(c, t_addresses(c->x[0]), 2));
}

static Value *as_strided_scatter(const Call *c) {
    Value *self = c->x[0], *flat = t_storage(self);
    Value *places = strided_by_args(c, t_addresses(flat), 2);
    Shape shape = value_shape(self), part = value_shape(places);
    Value *source = t_expand(t_cast(c->x[1], c->dtype), &part);
    Value *written = t_scatter(flat, &places, source, P_COPY, dims_below(part.rank));
    return t_strided(written, &shape, self->strides, self->offset);
}

const OpRow arrange_ops[] = {
    {"cat(Tensor[] tensors, int dim=0)", cat, OP_KEEPS_FORMAT},
    {"stack(Tensor[] tensors, int dim=0)", stack},
    {"flip(Tensor self, int[] dims)", flip, OP_ELEMENTWISE},
    {"repeat(Tensor self, int[] repeats)", repeat},
    {"roll(Tensor self, int[1] shifts, int[1] dims=[])", roll, OP_KEEPS_FORMAT},
    {"triu(Tensor self, int diagonal=0)", triangle, OP_IN_PLACE, true},
    {"tril(Tensor self, int diagonal=0)", triangle, OP_IN_PLACE, false},
    {"constant_pad_nd(Tensor self, int[] pad, Scalar value=0)", constant_pad, OP_KEEPS_FORMAT},
    {"slice_scatter(Tensor self, Tensor src, int dim=0, int? start=none, int? end=none, int "
     "step=1)",
     slice_scatter, OP_KEEPS_ORDER},
    {"select_scatter(Tensor self, Tensor src, int dim, int index)", select_scatter, OP_KEEPS_ORDER},
    {"diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1)",
     diagonal_scatter, OP_KEEPS_ORDER},
    {"as_strided_scatter(Tensor self, Tensor src, int[] size, int[] stride, "
     "int? storage_offset=none)",
     as_strided_scatter, OP_OWN_ORDER | OP_READS_STORAGE},
    {0},
};
