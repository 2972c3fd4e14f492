/* arrange.c: new tensors whose elements come from fixed places in others. */
#include "ir/ops/view_args.h"

static Value *flipped(Value *x, DimSet dims) {
    for (int dim = 0; dim < x->rank; dim++)
        if (dims_have(dims, dim))
            x = t_slice(x, dim, size_offset(x->shape[dim], -1), x->shape[dim], size_of(-1));
    return x;
}

static Value *flip(const Call *c) {
    return flipped(c->x[0], c->arg[1].count ? dims_arg(c, 1, c->x[0]) : 0);
}

/* The variant is the dim. */
static Value *flip_one(const Call *c) {
    require(c, c->x[0]->rank > c->variant, "needs rank %d or more", c->variant + 1);
    return flipped(c->x[0], 1U << c->variant);
}

static Value *rot90(const Call *c) {
    Value *x = c->x[0];
    Arg plane = c->arg[2];
    require(c, plane.count == 2 && x->rank >= 2, "needs two dims to turn in");
    DimSet both = dims_arg(c, 2, x);
    int from = wrap_dim(c, plane.items[0].size.value, x->rank);
    int to = wrap_dim(c, plane.items[1].size.value, x->rank);
    int64_t turns = (int_arg(c, 1) % 4 + 4) % 4;
    if (turns == 0)
        return t_copy(x);
    DimOrder order = value_order(x);
    x = t_copy_in_order(flipped(x, turns == 2 ? both : 1U << (turns == 1 ? to : from)), &order);
    return turns == 2 ? x : t_transpose(x, from, to);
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
    if (dims.count == 0 && shifts.count == 1)
        return t_reshape_as(rolled(t_flatten(x), 0, shifts.items[0].size), x);
    require(c, shifts.count == dims.count && dims.count && x->rank, "needs one shift for each dim");
    for (int i = 0; i < dims.count; i++)
        x = rolled(x, wrap_dim(c, dims.items[i].size.value, x->rank), shifts.items[i].size);
    return x;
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
    int dim = existing_dim(c, 2);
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

/* Gives the memory of a copy of self another shape. What that adds to it is undefined. */
static Value *resize(const Call *c) {
    Value *x = c->x[0];
    Shape own = value_shape(x), shape = c->x[1] ? value_shape(c->x[1]) : shape_arg(c, 1);
    DimOrder order = value_order(x);
    if (shape_equal(&own, &shape) && !is_given(c, 2))
        return t_copy_in_order(x, &order);
    Value *flat = t_flatten(t_permute(x, &order)), *zero = t_number(x, 0);
    Value *undefined = t_open_where(t_const(c->graph, arg_bool(true), BOOL), zero);
    if (is_given(c, 2) && c->arg[2].format == PRESERVE_FORMAT)
        graph_unsupported(c->graph, "tgdb lacks resizing with preserve_format");
    order = format_arg(c, 2, t_expand(zero, &shape), CONTIGUOUS_FORMAT);
    flat = t_pad(flat, 0, size_of(0), size_sub(shape_count(&shape), flat->shape[0]), undefined);
    return t_strided(t_copy(flat), &shape, strides_dense(&shape, &order).dim, size_of(0));
}

const OpRow arrange_ops[] = {
    {"flip(Tensor self, int[] dims)", flip, OP_ELEMENTWISE},
    {"prims.rev(Tensor a, int[] dims)", flip, OP_ELEMENTWISE},
    {"flipud(Tensor self)", flip_one, OP_ELEMENTWISE, 0},
    {"fliplr(Tensor self)", flip_one, OP_ELEMENTWISE, 1},
    {"rot90(Tensor self, int k=1, int[] dims=[0, 1])", rot90, OP_OWN_ORDER},
    {"roll(Tensor self, int[1] shifts, int[1] dims=[])", roll, OP_KEEPS_FORMAT},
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
    {"prims.as_strided_scatter(Tensor self, Tensor src, int[] size, int[] stride, "
     "int storage_offset)",
     as_strided_scatter, OP_OWN_ORDER | OP_READS_STORAGE},
    {"resize(Tensor self, int[] size, *, Format? memory_format=none)", resize,
     OP_OWN_ORDER | OP_READS_STORAGE},
    {"resize_as(Tensor self, Tensor the_template, *, Format? memory_format=none)", resize,
     OP_OWN_ORDER | OP_READS_STORAGE},
    {0},
};
