/* convert.c: copies and casts, and crossings between tensors and scalars. */
#include "ir/ops/view_args.h"

#include <inttypes.h>

static Value *clone(const Call *c) {
    DimOrder order = format_arg(c, 1, c->x[0], PRESERVE_FORMAT);
    return t_copy_in_order(c->x[0], &order);
}

static Value *copy_with_strides(const Call *c) {
    Shape shape = value_shape(c->x[0]);
    DimOrder order = order_of_strides(c, &shape, 1);
    return t_copy_in_order(c->x[0], &order);
}

static bool is_laid_out(const Value *x, const DimOrder *order) {
    Layout layout = value_layout(x), permuted = layout;
    for (int dim = 0; dim < x->rank; dim++) {
        permuted.shape[dim] = layout.shape[order->dim[dim]];
        permuted.strides[dim] = layout.strides[order->dim[dim]];
    }
    return layout_is_row_major(&permuted);
}

static Value *contiguous(const Call *c) {
    DimOrder order = format_arg(c, 1, c->x[0], CONTIGUOUS_FORMAT);
    return is_laid_out(c->x[0], &order) ? c->x[0] : t_copy_in_order(c->x[0], &order);
}

static Value *converted_copy(const Call *c) {
    DimOrder order = format_arg(c, c->op->params.count - 1, c->x[0], PRESERVE_FORMAT);
    Value *in_order = t_cast(t_permute(c->x[0], &order), dtype_arg(c, 1, c->dtype));
    return t_unpermute(in_order->dtype == c->dtype ? t_copy(in_order) : in_order, &order);
}

/* Whatever is not channels-last counts as contiguous, even a transposed matrix. */
static MemoryFormat nearest_format(const Value *x) {
    if (!value_looks_channels_last(x))
        return CONTIGUOUS_FORMAT;
    return x->rank == 4 ? CHANNELS_LAST : CHANNELS_LAST_3D;
}

static Value *to(const Call *c) {
    MemoryFormat format = is_given(c, 4) ? c->arg[4].format : PRESERVE_FORMAT;
    bool keeps_format = format == PRESERVE_FORMAT || format == nearest_format(c->x[0]);
    if (c->arg[1].dtype == c->dtype && !c->arg[3].flag && keeps_format)
        return c->x[0];
    return converted_copy(c);
}

static Value *convert_element_type(const Call *c) {
    return t_cast(c->x[0], c->arg[1].dtype);
}

static Value *type_as(const Call *c) {
    DimOrder order = value_order(c->x[0]);
    return t_unpermute(t_cast(t_permute(c->x[0], &order), c->x[1]->dtype), &order);
}

static Value *copy(const Call *c) {
    return t_expand_as(operand_in(c, c->arg[1], c->dtype), c->x[0]);
}

static Value *item(const Call *c) {
    int64_t count = value_count(c->x[0]).value;
    require(c, count == 1, "needs a tensor of one element, but it has %" PRId64, count);
    Value *scalar = t_cast(t_reshape(c->x[0], &(Shape){0}), dtype_of_scalar(dtype_kind(c->dtype)));
    return c->dtype == U64
               ? t_check(scalar, t_gen(scalar, 0), "tgdb has no scalars of 2^63 or more")
               : scalar;
}

static Value *as_i64(const Call *c, Size size) {
    return t_const(c->graph, arg_size(size), I64);
}

static Value *sym_size(const Call *c) {
    require(c, c->x[0]->rank > 0, "a tensor of rank 0 has no sizes");
    return as_i64(c, c->x[0]->shape[dim_arg(c, 1, c->x[0])]);
}

static Value *sym_numel(const Call *c) {
    return as_i64(c, value_count(c->x[0]));
}

static Value *sym_stride(const Call *c) {
    require_true_strides(c);
    return as_i64(c, c->x[0]->strides[existing_dim(c, 1)]);
}

static Value *sym_storage_offset(const Call *c) {
    require_true_strides(c);
    return as_i64(c, c->x[0]->offset);
}

static Value *sym_is_contiguous(const Call *c) {
    require_true_strides(c);
    MemoryFormat format = c->arg[1].format;
    int rank = c->x[0]->rank;
    bool is_channels_last = format == CHANNELS_LAST || format == CHANNELS_LAST_3D;
    bool has_rank = !is_channels_last || rank == (format == CHANNELS_LAST ? 4 : 5);
    DimOrder order = is_channels_last ? order_channels_last(rank) : order_row_major();
    return t_const(c->graph, arg_bool(has_rank && is_laid_out(c->x[0], &order)), BOOL);
}

static Value *scalar_cast(const Call *c) {
    return operand_in(c, c->arg[0], (DType)c->variant);
}

const OpRow convert_ops[] = {
    {"clone(Tensor self, *, Format? memory_format=none)", clone, OP_OWN_ORDER},
    {"prims.clone = clone"},
    {"prims.copy_strided(Tensor a, int[] stride)", copy_with_strides, OP_OWN_ORDER},
    {"prims.inductor_force_stride_order(Tensor input, int[] stride)", copy_with_strides,
     OP_OWN_ORDER},
    {"contiguous(Tensor self, *, Format memory_format=contiguous_format)", contiguous, OP_VIEW},
    {"_to_copy(Tensor self, *, DType? dtype=none, bool non_blocking=false, "
     "Format? memory_format=none)",
     converted_copy, OP_OWN_ORDER},
    {"to.dtype(Tensor self, DType dtype, bool non_blocking=false, bool copy=false, "
     "Format? memory_format=none)",
     to, OP_VIEW},
    {"type_as(Tensor self, Tensor other)", type_as, OP_VIEW},
    {"prims.convert_element_type(Tensor a, DType dtype)", convert_element_type, OP_ELEMENTWISE},
    {"copy(Tensor self, Operand src, bool non_blocking=false)", copy, OP_KEEPS_ORDER | OP_IN_PLACE},
    {"item(Tensor self)", item, OP_SCALAR},
    {"_local_scalar_dense(Tensor self)", item, OP_SCALAR},
    {"sym_size.int(Tensor self, int dim)", sym_size, OP_SCALAR},
    {"sym_numel(Tensor self)", sym_numel, OP_SCALAR},
    {"sym_stride.int(Tensor self, int dim)", sym_stride, OP_SCALAR | OP_READS_STORAGE},
    {"sym_storage_offset(Tensor self)", sym_storage_offset, OP_SCALAR | OP_READS_STORAGE},
    {"sym_is_contiguous(Tensor self, Format memory_format=contiguous_format)", sym_is_contiguous,
     OP_SCALAR | OP_READS_STORAGE},
    {"sym_float(Scalar a)", scalar_cast, OP_SCALAR, F64},
    {"sym_int(Scalar a)", scalar_cast, OP_SCALAR, I64},
    {0},
};
