/* join.c: one tensor from a list of them. */
#include "ir/define.h"

static Value **list_in(const Call *c, DType dtype) {
    Arg list = c->arg[0];
    Value **parts = ARENA_NEW(&c->graph->arena, Value *, list.count);
    for (int i = 0; i < list.count; i++)
        parts[i] = t_cast(list.items[i].value, dtype);
    return parts;
}

/* Unlike in arithmetic, a tensor of rank 0 counts as much as any. */
static Value **promoted_list(const Call *c) {
    Arg list = c->arg[0];
    require(c, list.count > 0, "needs at least one tensor");
    DType dtype = list.items[0].value->dtype;
    for (int i = 1; i < list.count; i++)
        dtype = dtype_promote(dtype, list.items[i].value->dtype);
    return list_in(c, dtype);
}

/* For old programs' sake, PyTorch lets a tensor of shape [0] join anything. */
static Value *joined(const Call *c, Value **parts, int64_t dim) {
    int count = 0;
    for (int i = 0; i < c->arg[0].count; i++) {
        require(c, parts[i]->rank > 0, "cannot join a tensor of rank 0; use stack");
        if (parts[i]->rank > 1 || parts[i]->shape[0].value > 0)
            parts[count++] = parts[i];
    }
    return count ? t_cat(parts, count, wrap_dim(c, dim, parts[0]->rank)) : parts[0];
}

static Value *cat(const Call *c) {
    return joined(c, promoted_list(c), int_arg(c, 1));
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

enum { VERTICAL, HORIZONTAL, IN_DEPTH }; /* the dim, but that vectors are horizontal too */

static Value *stack_by_direction(const Call *c) {
    static const char *const widenings[] = {"atleast_2d", "atleast_1d", "atleast_3d"};
    Value **parts = promoted_list(c);
    for (int i = 0; i < c->arg[0].count; i++)
        parts[i] = T_CALL(c, widenings[c->variant], arg_value(parts[i]));
    return joined(c, parts, parts[0]->rank == 1 ? 0 : c->variant);
}

static Value *column_stack(const Call *c) {
    Value **parts = promoted_list(c);
    for (int i = 0; i < c->arg[0].count; i++)
        if (parts[i]->rank < 2)
            parts[i] = t_unsqueeze(t_flatten(parts[i]), 1);
    return joined(c, parts, 1);
}

static Value *block_diag(const Call *c) {
    int count = c->arg[0].count;
    require(c, count > 0, "needs at least one tensor");
    Value **parts = list_in(c, promoted_dtype(c->arg[0].items, count));
    Value *zero = t_number(parts[0], 0);
    Size before = size_of(0), after = size_of(0);
    for (int i = 0; i < count; i++) {
        require(c, parts[i]->rank <= 2, "needs rank 2 or less, got %s", value_type_text(parts[i]));
        parts[i] = T_CALL(c, "atleast_2d", arg_value(parts[i]));
        after = size_add(after, parts[i]->shape[1]);
    }
    for (int i = 0; i < count; i++) {
        Size width = parts[i]->shape[1];
        after = size_sub(after, width);
        parts[i] = t_pad(parts[i], 1, before, after, zero);
        before = size_add(before, width);
    }
    return t_cat(parts, count, 0);
}

/* Pads the dim with zeros to a whole number of chunks, and makes a row of each. */
static Value *rows_of_chunks(Value *x, int dim, Size chunks) {
    Size length = size_floordiv(size_add(x->shape[dim], size_offset(chunks, -1)), chunks);
    Size missing = size_sub(size_mul(length, chunks), x->shape[dim]);
    Shape own = value_shape(x), shape = shape_from(x->shape, dim);
    shape.dim[shape.rank++] = chunks;
    shape.dim[shape.rank++] = size_mul(length, shape_count_in(&own, ~dims_below(dim + 1)));
    return t_reshape(t_pad(x, dim, size_of(0), missing, t_number(x, 0)), &shape);
}

static Value *chunk_cat(const Call *c) {
    Value **parts = promoted_list(c);
    const Value *first = c->arg[0].items[0].value;
    int dim = dim_arg(c, 1, first);
    require(c, c->arg[2].size.value > 0, "num_chunks must be positive");
    require(c, dim + 2 <= MAX_RANK, "gives too many dims");
    for (int i = 0; i < c->arg[0].count; i++) {
        require_same_dtypes(c, first, c->arg[0].items[i].value);
        require(c, value_count(parts[i]).value > 0, "cannot cut an empty tensor");
        require(c, dim < parts[i]->rank && (int_arg(c, 1) >= 0 || parts[i]->rank == first->rank),
                "the dim must be the same one in each tensor");
        parts[i] = rows_of_chunks(parts[i], dim, c->arg[2].size);
    }
    return t_cat(parts, c->arg[0].count, dim + 1);
}

const OpRow join_ops[] = {
    {"cat(Tensor[] tensors, int dim=0)", cat, OP_KEEPS_FORMAT},
    {"concat = cat"},
    {"concatenate = cat"},
    {"prims.cat(Tensor[] tensors, int dim)", cat, OP_KEEPS_FORMAT},
    {"stack(Tensor[] tensors, int dim=0)", stack},
    {"vstack(Tensor[] tensors)", stack_by_direction, OP_KEEPS_FORMAT, VERTICAL},
    {"row_stack = vstack"},
    {"hstack(Tensor[] tensors)", stack_by_direction, OP_KEEPS_FORMAT, HORIZONTAL},
    {"dstack(Tensor[] tensors)", stack_by_direction, OP_KEEPS_FORMAT, IN_DEPTH},
    {"column_stack(Tensor[] tensors)", column_stack, OP_KEEPS_FORMAT},
    {"block_diag(Tensor[] tensors)", block_diag},
    {"_chunk_cat(Tensor[] tensors, int dim, int num_chunks)", chunk_cat},
    {0},
};
