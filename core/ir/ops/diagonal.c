/* diagonal.c: the diagonals and triangles of matrices. */
#include "ir/define.h"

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

/* 1 + 2 + ... + n, and 0 for a negative n. */
static Size triangular_number(Size n) {
    return size_is_negative(n) ? size_of(0)
                               : size_floordiv(size_mul(n, size_offset(n, 1)), size_of(2));
}

/* How many elements lie on that diagonal or below it: a triangle, less what is cut off. */
static Size count_up_to(Size rows, Size columns, Size offset) {
    Size beyond = size_sub(offset, columns);
    Size left = size_sub(triangular_number(size_add(rows, offset)), triangular_number(offset));
    Size right = size_sub(triangular_number(size_add(rows, beyond)), triangular_number(beyond));
    return size_sub(left, right);
}

/* The variant is true for the upper triangle, which is what a lower one leaves. */
static Value *triangle_indices(const Call *c) {
    Size rows = c->arg[0].size, columns = c->arg[1].size;
    DType dtype = dtype_arg(c, 3, I64);
    require(c, rows.value >= 0 && columns.value >= 0, "a size cannot be negative");
    require(c, dtype != BOOL && !dtype_is_complex(dtype), "cannot count in %s", dtype_name(dtype));
    if (rows.value > INT32_MAX / 2 || columns.value > INT32_MAX / 2)
        graph_unsupported(c->graph, "tgdb lacks the indices of so large a matrix");
    Size offset = size_offset(c->arg[2].size, -c->variant);
    offset = size_min(size_max(offset, size_sub(size_of(0), rows)), columns);
    Size count = count_up_to(rows, columns, offset);
    Value *places = t_iota(c->graph, rows), *width = t_size(places, columns);
    Value *ends = t_min(t_maxn(t_add(places, t_size(places, size_offset(offset, 1))), 0), width);
    Value *lengths = c->variant ? t_sub(width, ends) : ends;
    if (c->variant)
        count = size_sub(size_mul(rows, columns), count);
    Value *row = T_CALL(c, "repeat_interleave.Tensor", arg_value(lengths), arg_size(count));
    Value *shifts = t_sub(c->variant ? width : ends, t_scan(lengths, P_ADD, 0));
    Value *column = t_add(t_addresses(row), t_gather(shifts, &row));
    row = t_unsqueeze(row, 0);
    return t_cast(t_cat((Value *[]){row, t_unsqueeze(column, 0)}, 2, 0), dtype);
}

/* The last dim of x becomes the diagonal, at the offset that is the call's second argument. */
static Value *embedded(const Call *c, Value *x, int rows, int columns) {
    require(c, x->rank > 0 && x->rank < MAX_RANK, "needs a rank from 1 to %d", MAX_RANK - 1);
    require(c, rows != columns, "needs two different dims");
    Size offset = c->arg[1].size, length = x->shape[x->rank - 1];
    Size side = size_is_negative(offset) ? size_sub(length, offset) : size_add(length, offset);
    Shape shape = {.rank = x->rank + 1};
    for (int dim = 0, from = 0; dim < shape.rank; dim++)
        shape.dim[dim] = dim == rows || dim == columns ? side : x->shape[from++];
    Value *zeros = t_expand(t_number(x, 0), &shape);
    return T_CALL(c, "diagonal_scatter", arg_value(zeros), arg_value(x), c->arg[1], arg_int(rows),
                  arg_int(columns));
}

static Value *diag_embed(const Call *c) {
    int rank = c->x[0]->rank + 1, rows = wrap_dim(c, int_arg(c, 2), rank);
    return embedded(c, c->x[0], rows, wrap_dim(c, int_arg(c, 3), rank));
}

static Value *diagflat(const Call *c) {
    return embedded(c, t_flatten(c->x[0]), 0, 1);
}

static Value *diag(const Call *c) {
    int rank = c->x[0]->rank;
    require(c, rank == 1 || rank == 2, "needs a vector or a matrix");
    return rank == 1 ? diagflat(c) : T_CALL(c, "diagonal", c->arg[0], c->arg[1]);
}

#define INDICES "(int row, int col, int offset=0, *, DType? dtype=i64)"

const OpRow diagonal_ops[] = {
    {"triu(Tensor self, int diagonal=0)", triangle, OP_IN_PLACE, true},
    {"tril(Tensor self, int diagonal=0)", triangle, OP_IN_PLACE, false},
    {"triu_indices" INDICES, triangle_indices, 0, true},
    {"tril_indices" INDICES, triangle_indices, 0, false},
    {"diag(Tensor self, int diagonal=0)", diag},
    {"diagflat(Tensor self, int offset=0)", diagflat},
    {"diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1)", diag_embed},
    {0},
};
