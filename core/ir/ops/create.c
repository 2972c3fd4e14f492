/* create.c: tensors made from nothing but a shape and numbers. */
#include "ir/define.h"

#include <math.h>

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
    Shape shape = shape_arg(c, 0), strides = shape_arg(c, 1);
    require(c, shape.rank == strides.rank, "needs as many strides as sizes");
    Layout layout = {.rank = shape.rank};
    shape_values(&strides, layout.strides);
    DimOrder order = order_following(&shape, &layout, 1);
    Value *made = t_copy_in_order(filled(c, 2, &shape, F32), &order);
    for (int dim = 0; dim < shape.rank && shape_count(&shape).value > 0; dim++)
        if (shape.dim[dim].value > 1 && made->strides[dim].value != strides.dim[dim].value)
            graph_unsupported(c->graph, "tgdb lacks new tensors with gaps or overlaps");
    return made;
}

static Value *empty(const Call *c) {
    Value *made = full(c);
    DimOrder order = format_arg(c, 2, made, CONTIGUOUS_FORMAT);
    return t_copy_in_order(made, &order);
}

static Value *fill(const Call *c) {
    Shape shape = value_shape(c->x[0]);
    require(c, !c->x[1] || c->x[1]->rank == 0, "the value must have rank 0");
    Arg number = c->variant == FILL_ARGUMENT ? c->arg[1] : arg_int(c->variant);
    return t_expand(scalar_in(c, number, c->dtype), &shape);
}

static Value *scalar_tensor(const Call *c) {
    return scalar_as_tensor(c, c->arg[0], dtype_arg(c, 1, F32));
}

static Value *progression(const Call *c, Size length, Arg start, Arg step, DType dtype) {
    DType wide = dtype_is_integral(dtype) ? I64 : F64;
    Value *values = t_cast(t_iota(c->graph, length), wide);
    if (!arg_is(step, 1))
        values = t_mul(values, operand_in(c, step, wide));
    if (!arg_is(start, 0) || !arg_is(step, 1))
        values = t_add(values, operand_in(c, start, wide));
    return t_cast(values, dtype);
}

static Size integer_of(const Call *c, Arg scalar) {
    if (scalar.kind != ARG_VALUE)
        return scalar.kind == ARG_INT ? scalar.size : size_of(arg_number(scalar).integer);
    if (scalar.value->dtype != I64)
        graph_unsupported(c->graph, "tgdb lacks a range between floats that are computed");
    Value *outer = scalar.value->stands_for;
    return value_as_size(outer ? outer : scalar.value, c->graph);
}

static double real_of(const Call *c, Arg scalar) {
    return scalar.kind == ARG_VALUE ? (double)integer_of(c, scalar).value : arg_number(scalar).re;
}

static Size range_length(const Call *c, const Arg *range, bool is_integral) {
    double start = real_of(c, range[0]), end = real_of(c, range[1]), step = real_of(c, range[2]);
    require(c, step != 0 && isfinite(start) && isfinite(end), "needs finite ends and a step");
    require(c, step > 0 ? end >= start : end <= start, "the step leads away from the end");
    if (!is_integral)
        return size_of((int64_t)fmin(ceil((end - start) / step), 0x1p62));
    Size by = integer_of(c, range[2]);
    Size span = size_sub(integer_of(c, range[1]), integer_of(c, range[0]));
    return size_floordiv(size_add(span, size_offset(by, step > 0 ? -1 : 1)), by);
}

static Arg truncated(const Call *c, Arg scalar) {
    require_fits(c, scalar, I64);
    return scalar.kind == ARG_FLOAT ? arg_int(number_cast(arg_number(scalar), I64).integer)
                                    : scalar;
}

/* The variant is how many of start, end and step are given. */
static Value *arange(const Call *c) {
    Arg range[] = {c->variant > 1 ? c->arg[0] : arg_int(0), c->arg[c->variant > 1],
                   c->variant > 2 ? c->arg[2] : arg_int(1)};
    bool is_integral = dtype_is_integral(promoted_dtype(range, 3));
    DType dtype = dtype_arg(c, c->variant, is_integral ? I64 : F32);
    require(c, dtype != BOOL && !dtype_is_complex(dtype), "cannot count in %s", dtype_name(dtype));
    if (dtype == I64 && !is_integral) { /* eager truncates these before it counts */
        for (int i = 0; i < 3; i++)
            range[i] = truncated(c, range[i]);
        is_integral = true;
    }
    return progression(c, range_length(c, range, is_integral), range[0], range[2], dtype);
}

static Value *iota(const Call *c) {
    return progression(c, c->arg[0].size, c->arg[1], c->arg[2], c->arg[3].dtype);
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
    {"ones(int[] size, " TYPED, full, 0, 1},
    {"full(int[] size, Scalar fill_value, " TYPED, full, 0, FILL_ARGUMENT},
    {"new_zeros(Tensor self, int[] size, " TYPED, new_full, 0, 0},
    {"new_ones(Tensor self, int[] size, " TYPED, new_full, 0, 1},
    {"new_full(Tensor self, int[] size, Scalar fill_value, " TYPED, new_full, 0, FILL_ARGUMENT},
    {"empty.memory_format(int[] size, " LIKE, empty, OP_UNDEFINED | OP_OWN_ORDER, 0},
    {"empty_strided(int[] size, int[] stride, " TYPED, empty_strided, OP_UNDEFINED | OP_OWN_ORDER,
     0},
    {"empty_like(Tensor self, " LIKE, full_like, OP_UNDEFINED | OP_OWN_ORDER, 0},
    {"new_empty(Tensor self, int[] size, " TYPED, new_full, OP_UNDEFINED, 0},
    {"zeros_like(Tensor self, " LIKE, full_like, OP_OWN_ORDER, 0},
    {"ones_like(Tensor self, " LIKE, full_like, OP_OWN_ORDER, 1},
    {"full_like(Tensor self, Scalar fill_value, " LIKE, full_like, OP_OWN_ORDER, FILL_ARGUMENT},
    {"fill.Scalar|Tensor(Tensor self, Operand value)", fill, OP_ELEMENTWISE | OP_IN_PLACE,
     FILL_ARGUMENT},
    {"zero(Tensor self)", fill, OP_ELEMENTWISE | OP_IN_PLACE, 0},
    {"scalar_tensor(Scalar s, " TYPED, scalar_tensor},
    {"arange(Scalar end, " TYPED, arange, 0, 1},
    {"arange.start(Scalar start, Scalar end, " TYPED, arange, 0, 2},
    {"arange.start_step(Scalar start, Scalar end, Scalar step=1, " TYPED, arange, 0, 3},
    {"prims.iota(int length, *, int start=0, int step=1, DType dtype=i64, bool "
     "requires_grad=false)",
     iota},
    {"eye(int n, " TYPED, eye, 0, 0},
    {"eye.m(int n, int m, " TYPED, eye, 0, 1},
    {0},
};
