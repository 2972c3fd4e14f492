/* create.c: tensors made from nothing but a shape and numbers. */
#include "ir/ops/view_args.h"

/* The variant of a filling op is its number, or this when the number is an argument. */
enum { FILL_ARGUMENT = -1 };

static Value *filled(const Call *c, int fill_index, const Shape *shape, DType otherwise) {
    bool has_argument = c->variant == FILL_ARGUMENT;
    DType dtype = dtype_arg(c, fill_index + has_argument, otherwise);
    Arg number = has_argument ? c->arg[fill_index] : arg_int(c->variant);
    return t_expand(scalar_in(c, number, dtype), shape);
}

static Value *full(const Call *c) {
    Shape shape = shape_arg(c, 0);
    Kind kind =
        c->variant == FILL_ARGUMENT ? dtype_kind(promoted_dtype(&c->arg[1], 1)) : KIND_FLOAT;
    return filled(c, 1, &shape, dtype_default(kind));
}

static Value *new_full(const Call *c) {
    Shape shape = shape_arg(c, 1);
    return filled(c, 2, &shape, c->dtype);
}

static Value *full_like(const Call *c) {
    Shape shape = value_shape(c->x[0]);
    DimOrder order = format_arg(c, c->op->params.count - 1, c->x[0], PRESERVE_FORMAT);
    return t_copy_in_order(filled(c, 1, &shape, c->dtype), &order);
}

static Value *empty_strided(const Call *c) {
    int first = param_place(c, "stride") - 1;
    Shape shape = shape_arg(c, first);
    DimOrder order = order_of_strides(c, &shape, first + 1);
    return t_copy_in_order(filled(c, first + 2, &shape, c->dtype), &order);
}

static Value *empty_permuted(const Call *c) {
    Shape shape = shape_arg(c, 0), layout = shape_arg(c, 1);
    require(c, shape.rank == layout.rank, "physical_layout must name each dim once");
    DimOrder order = order_row_major();
    DimSet named = 0;
    for (int place = 0; place < layout.rank; place++) {
        int64_t dim = layout.dim[place].value;
        require(c, dim >= 0 && dim < shape.rank && !dims_have(named, (int)dim),
                "physical_layout must name each dim once");
        order.dim[place] = (int)dim;
        named |= 1U << dim;
    }
    return t_copy_in_order(filled(c, 2, &shape, F32), &order);
}

static Value *empty(const Call *c) {
    Value *made = full(c);
    DimOrder order = format_arg(c, 2, made, CONTIGUOUS_FORMAT);
    return t_copy_in_order(made, &order);
}

static Value *fill(const Call *c) {
    require(c, !c->x[1] || c->x[1]->rank == 0, "the value must have rank 0");
    Arg number = c->variant == FILL_ARGUMENT ? c->arg[1] : arg_int(c->variant);
    return t_expand_as(scalar_in(c, number, c->dtype), c->x[0]);
}

static Value *scalar_tensor(const Call *c) {
    return scalar_as_tensor(c, c->arg[0], dtype_arg(c, 1, F32));
}

static Value *eye(const Call *c) {
    Shape shape = SHAPE(c->arg[0].size, c->arg[c->variant].size);
    Value *rows = t_positions(c->graph, &shape, 0);
    return t_cast(t_eq(rows, t_positions(c->graph, &shape, 1)), dtype_arg(c, c->variant + 1, F32));
}

#define TYPED "*, DType? dtype=none)"
#define LIKE "*, DType? dtype=none, Format? memory_format=none)"

const OpRow create_ops[] = {
    {"zeros(int[] size, " TYPED, full, 0, 0},
    {"_efficientzerotensor = zeros"},
    {"ones(int[] size, " TYPED, full, 0, 1},
    {"full(int[] size, Scalar fill_value, " TYPED, full, 0, FILL_ARGUMENT},
    {"new_zeros(Tensor self, int[] size, " TYPED, new_full, 0, 0},
    {"new_ones(Tensor self, int[] size, " TYPED, new_full, 0, 1},
    {"new_full(Tensor self, int[] size, Scalar fill_value, " TYPED, new_full, 0, FILL_ARGUMENT},
    {"empty.memory_format(int[] size, " LIKE, empty, OP_UNDEFINED | OP_OWN_ORDER, 0},
    {"empty_strided(int[] size, int[] stride, " TYPED, empty_strided, OP_UNDEFINED | OP_OWN_ORDER,
     0},
    {"new_empty_strided(Tensor self, int[] size, int[] stride, " TYPED, empty_strided,
     OP_UNDEFINED | OP_OWN_ORDER, 0},
    {"empty_permuted(int[] size, int[] physical_layout, " TYPED, empty_permuted,
     OP_UNDEFINED | OP_OWN_ORDER, 0},
    {"empty_like(Tensor self, " LIKE, full_like, OP_UNDEFINED | OP_OWN_ORDER, 0},
    {"new_empty(Tensor self, int[] size, " TYPED, new_full, OP_UNDEFINED, 0},
    {"zeros_like(Tensor self, " LIKE, full_like, OP_OWN_ORDER, 0},
    {"ones_like(Tensor self, " LIKE, full_like, OP_OWN_ORDER, 1},
    {"full_like(Tensor self, Scalar fill_value, " LIKE, full_like, OP_OWN_ORDER, FILL_ARGUMENT},
    {"fill.Scalar|Tensor(Tensor self, Operand value)", fill, OP_ELEMENTWISE | OP_IN_PLACE,
     FILL_ARGUMENT},
    {"zero(Tensor self)", fill, OP_ELEMENTWISE | OP_IN_PLACE, 0},
    {"scalar_tensor(Scalar s, " TYPED, scalar_tensor},
    {"eye(int n, " TYPED, eye, 0, 0},
    {"eye.m(int n, int m, " TYPED, eye, 0, 1},
    {0},
};
