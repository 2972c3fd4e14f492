/* view.c: other ways to look at the same memory. */
#include "ir/ops/view_args.h"

#include <inttypes.h>

/* Replaces the one -1 in `shape` by whatever makes it hold `count` elements. */
static Shape with_inferred_size(const Call *c, Shape shape, Size count) {
    int open = -1;
    for (int dim = 0; dim < shape.rank; dim++) {
        require(c, shape.dim[dim].value != -1 || open < 0, "only one size can be -1");
        open = shape.dim[dim].value == -1 ? dim : open;
    }
    if (open < 0)
        return shape;
    Size known = shape_count_in(&shape, ~(1U << open));
    require(c, known.value > 0 && count.value % known.value == 0,
            "the shape %s does not hold %" PRId64 " elements", shape_text(c->graph, &shape),
            count.value);
    shape.dim[open] = size_floordiv(count, known);
    return shape;
}

static Shape wanted_shape(const Call *c) {
    return c->x[1] ? value_shape(c->x[1]) : shape_arg(c, 1);
}

static Value *reshape(const Call *c) {
    Shape shape = with_inferred_size(c, wanted_shape(c), value_count(c->x[0]));
    return t_reshape(c->x[0], &shape);
}

static Value *view(const Call *c) {
    Value *result = reshape(c);
    require(c, result->root == c->x[0]->root || c->graph->is_lowered || !(c->op->flags & OP_VIEW),
            "the strides of '%s' do not allow this view; use reshape", value_name(c->x[0]));
    return result;
}

/* Puts `middle` in place of the dims from `first` to `last`. */
static Value *respan(const Call *c, int first, int last, const Shape *middle) {
    Value *x = c->x[0];
    Shape shape = shape_from(x->shape, first);
    require(c, x->rank - (last - first + 1) + middle->rank <= MAX_RANK, "gives too many dims");
    for (int dim = 0; dim < middle->rank; dim++)
        shape.dim[shape.rank++] = middle->dim[dim];
    for (int dim = last + 1; dim < x->rank; dim++)
        shape.dim[shape.rank++] = x->shape[dim];
    return t_reshape(x, &shape);
}

static Value *flatten(const Call *c) {
    int first = dim_arg(c, 1, c->x[0]), last = dim_arg(c, 2, c->x[0]);
    require(c, first <= last, "start_dim comes after end_dim");
    Shape joined = SHAPE(value_count_in(c->x[0], dims_below(last + 1) & ~dims_below(first)));
    return respan(c, first, last, &joined);
}

static Value *unflatten(const Call *c) {
    int dim = existing_dim(c, 1);
    Shape parts = with_inferred_size(c, shape_arg(c, 2), c->x[0]->shape[dim]);
    require(c, parts.rank > 0 && shape_count(&parts).value == c->x[0]->shape[dim].value,
            "the sizes %s do not make up dim %d", shape_text(c->graph, &parts), dim);
    return respan(c, dim, dim, &parts);
}

static Value *split_dim(const Call *c) {
    int dim = existing_dim(c, 1);
    Shape parts = with_inferred_size(c, SHAPE(c->arg[2].size, size_of(-1)), c->x[0]->shape[dim]);
    return respan(c, dim, dim, &parts);
}

/* Unlike a reshape, it copies whatever is not contiguous. */
static Value *ravel(const Call *c) {
    return t_flatten(T_CALL(c, "contiguous", c->arg[0]));
}

static Value *alias(const Call *c) {
    return c->x[0];
}

static Value *permute(const Call *c) {
    Value *x = c->x[0];
    require(c, c->arg[1].count == x->rank, "needs %d dims, got %d", x->rank, c->arg[1].count);
    dims_arg(c, 1, x);
    DimOrder order = order_row_major();
    for (int dim = 0; dim < x->rank; dim++)
        order.dim[dim] = wrap_dim(c, c->arg[1].items[dim].size.value, x->rank);
    return t_permute(x, &order);
}

static Value *transpose(const Call *c) {
    return t_transpose(c->x[0], dim_arg(c, 1, c->x[0]), dim_arg(c, 2, c->x[0]));
}

static Value *matrix_transpose(const Call *c) {
    require(c, c->x[0]->rank <= 2, "needs rank 2 or less, got %s", value_type_text(c->x[0]));
    return c->x[0]->rank == 2 ? t_transpose(c->x[0], 0, 1) : c->x[0];
}

static Value *transpose_last_two(const Call *c) {
    int rank = c->x[0]->rank;
    require(c, rank != 1, "needs a matrix or a batch of them, got %s", value_type_text(c->x[0]));
    return rank ? t_transpose(c->x[0], rank - 2, rank - 1) : c->x[0];
}

static Value *reverse_dims(const Call *c) {
    DimOrder order = order_row_major();
    for (int dim = 0; dim < c->x[0]->rank; dim++)
        order.dim[dim] = c->x[0]->rank - 1 - dim;
    return t_permute(c->x[0], &order);
}

static Value *movedim(const Call *c) {
    Value *x = c->x[0];
    Arg sources = list_arg(c, 1), targets = list_arg(c, 2);
    require(c, sources.count == targets.count, "needs as many destinations as sources");
    if (sources.count == 0)
        return x;
    DimSet moved = dims_arg(c, 1, x), taken = dims_arg(c, 2, x);
    DimOrder order = order_row_major();
    for (int i = 0; i < sources.count; i++)
        order.dim[wrap_dim(c, targets.items[i].size.value, x->rank)] =
            wrap_dim(c, sources.items[i].size.value, x->rank);
    for (int to = 0, from = 0; to < x->rank; to++) {
        while (dims_have(moved, from))
            from++;
        if (!dims_have(taken, to))
            order.dim[to] = from++;
    }
    return t_permute(x, &order);
}

/* The variant tells whether dims are given. */
static Value *squeeze(const Call *c) {
    Value *x = c->x[0];
    DimSet dims = c->variant ? dims_arg(c, 1, x) : dims_below(x->rank);
    if (c->variant && c->arg[1].kind == ARG_LIST && c->arg[1].count == 0)
        return x;
    for (int dim = 0; dim < x->rank; dim++)
        if (x->shape[dim].value != 1)
            dims &= ~(1U << dim);
    return t_squeeze(x, dims);
}

static Value *squeeze_strictly(const Call *c) {
    Value *squeezed = squeeze(c);
    require(c, squeezed->rank == c->x[0]->rank - c->arg[1].count, "each dim must have size 1");
    return squeezed;
}

static Value *unsqueeze(const Call *c) {
    return t_unsqueeze(c->x[0], wrap_dim(c, int_arg(c, 1), c->x[0]->rank + 1));
}

static Value *select_view(const Call *c) {
    int dim = existing_dim(c, 1);
    return t_select(c->x[0], dim, index_arg(c, 2, c->x[0]->shape[dim]));
}

static Value *slice(const Call *c) {
    return slice_by_args(c, c->x[0], 1);
}

static Value *narrow(const Call *c) {
    int dim = existing_dim(c, 1);
    Size size = c->x[0]->shape[dim], length = c->arg[3].size;
    Size start = size_is_negative(c->arg[2].size) ? size_add(c->arg[2].size, size) : c->arg[2].size;
    require(c, start.value >= 0 && length.value >= 0 && size_add(start, length).value <= size.value,
            "%" PRId64 " elements from %" PRId64 " on do not fit in a dim of %" PRId64,
            length.value, c->arg[2].size.value, size.value);
    return t_narrow(c->x[0], dim, start, length);
}

static Value *diagonal(const Call *c) {
    return diagonal_by_args(c, c->x[0], 1);
}

static Value *unfold(const Call *c) {
    int dim = dim_arg(c, 1, c->x[0]);
    Value *x = c->x[0]->rank ? c->x[0] : t_unsqueeze(c->x[0], 0);
    Size window = c->arg[2].size, step = c->arg[3].size;
    require(c, window.value <= x->shape[dim].value, "the window is larger than the dim");
    require(c, step.value > 0, "the step must be positive");
    Size count = size_offset(size_floordiv(size_sub(x->shape[dim], window), step), 1);
    ViewMap map = {0};
    for (int from = 0; from < c->x[0]->rank; from++)
        view_add_dim(c->graph, &map, from == dim ? count : x->shape[from], from,
                     from == dim ? step : size_of(1));
    view_add_dim(c->graph, &map, window, dim, size_of(1));
    return t_view(x, &map);
}

static Value *as_strided(const Call *c) {
    return strided_by_args(c, t_storage(c->x[0]), 1);
}

enum { WITH_COPY = OP_VIEW | OP_HAS_COPY };

const OpRow view_ops[] = {
    {"view(Tensor self, int[] size)", view, WITH_COPY},
    {"_unsafe_view(Tensor self, int[] size)", view, OP_VIEW},
    {"view_as(Tensor self, Tensor other)", view, OP_VIEW},
    {"reshape(Tensor self, int[] shape)", reshape, OP_VIEW},
    {"reshape_as(Tensor self, Tensor other)", reshape, OP_VIEW},
    {"flatten.using_ints(Tensor self, int start_dim=0, int end_dim=-1)", flatten, OP_VIEW},
    {"unflatten.int(Tensor self, int dim, int[] sizes)", unflatten, OP_VIEW},
    {"ravel(Tensor self)", ravel, OP_VIEW},
    {"alias(Tensor self)", alias, WITH_COPY},
    {"detach(Tensor self)", alias, WITH_COPY},
    {"lift_fresh(Tensor self)", alias, OP_VIEW},
    {"lift_fresh_copy(Tensor self)", alias},
    {"permute(Tensor self, int[] dims)", permute, WITH_COPY},
    {"transpose.int(Tensor self, int dim0, int dim1)", transpose, WITH_COPY},
    {"t(Tensor self)", matrix_transpose, WITH_COPY},
    {"swapaxes(Tensor self, int axis0, int axis1)", transpose, OP_VIEW},
    {"mT(Tensor self)", transpose_last_two, OP_VIEW},
    {"numpy_T(Tensor self)", reverse_dims, OP_VIEW},
    {"swapdims(Tensor self, int dim0, int dim1)", transpose, OP_VIEW},
    {"movedim.int(Tensor self, int source, int destination)", movedim, OP_VIEW},
    {"movedim.intlist(Tensor self, int[] source, int[] destination)", movedim, OP_VIEW},
    {"moveaxis = movedim"},
    {"squeeze(Tensor self)", squeeze, WITH_COPY, false},
    {"squeeze.dim(Tensor self, int dim)", squeeze, WITH_COPY, true},
    {"squeeze.dims(Tensor self, int[] dim)", squeeze, WITH_COPY, true},
    {"unsqueeze(Tensor self, int dim)", unsqueeze, WITH_COPY},
    {"select.int(Tensor self, int dim, int index)", select_view, WITH_COPY},
    {"slice.Tensor(Tensor self, int dim=0, int? start=none, int? end=none, int step=1)", slice,
     WITH_COPY},
    {"narrow(Tensor self, int dim, int start, int length)", narrow, WITH_COPY},
    {"diagonal(Tensor self, int offset=0, int dim1=0, int dim2=1)", diagonal, WITH_COPY},
    {"linalg_diagonal(Tensor A, *, int offset=0, int dim1=-2, int dim2=-1)", diagonal, OP_VIEW},
    {"unfold(Tensor self, int dimension, int size, int step)", unfold, WITH_COPY},
    {"as_strided(Tensor self, int[] size, int[] stride, int? storage_offset=none)", as_strided,
     WITH_COPY | OP_READS_STORAGE},
    {"prims.view_of(Tensor a)", alias, OP_VIEW},
    {"prims.reshape(Tensor a, int[] shape)", reshape},
    {"prims.collapse(Tensor a, int start, int end)", flatten},
    {"prims.collapse_view(Tensor a, int start, int end)", flatten, OP_VIEW},
    {"prims.split_dim(Tensor a, int dim, int outer_length)", split_dim, OP_VIEW},
    {"prims.squeeze(Tensor a, int[] dimensions)", squeeze_strictly, OP_VIEW, true},
    {"prims.transpose(Tensor a, int[] permutation)", permute, OP_VIEW},
    {"prims.as_strided(Tensor a, int[] size, int[] stride, int storage_offset)", as_strided,
     OP_VIEW | OP_READS_STORAGE},
    {0},
};
