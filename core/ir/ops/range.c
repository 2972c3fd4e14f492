/* range.c: vectors of evenly spaced numbers. */
#include "ir/define.h"

#include <math.h>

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

static bool is_complex_end(const Call *c, int index) {
    return dtype_is_complex(promoted_dtype(&c->arg[index], 1));
}

static DType dtype_between_ends(const Call *c) {
    bool is_complex = is_complex_end(c, 0) || is_complex_end(c, 1);
    DType dtype = dtype_arg(c, param_place(c, "dtype"), is_complex ? C64 : F32);
    for (int i = 0; i < 2; i++)
        require(c, !c->x[i] || c->x[i]->rank == 0, "the ends must have rank 0");
    require(c, !is_complex || dtype_is_complex(dtype), "complex ends need a complex dtype");
    require(c, c->arg[2].size.value >= 0, "steps cannot be negative");
    require(c, dtype != BOOL || c->arg[2].size.value <= 1, "cannot count in bool");
    return dtype;
}

static DType dtype_of_steps(DType dtype) {
    return dtype_is_integral(dtype) ? F64 : dtype_arithmetic(dtype);
}

/* As in eager, the ends are first rounded to `dtype`, and each half is counted from its own end. */
static Value *evenly_spaced(const Call *c, DType dtype) {
    DType wide = dtype_of_steps(dtype);
    Size steps = c->arg[2].size, last = size_offset(steps, -1);
    Value *start = t_cast(scalar_in(c, c->arg[0], dtype), wide);
    Value *end = t_cast(scalar_in(c, c->arg[1], dtype), wide), *places = t_iota(c->graph, steps);
    Value *span = t_may_round(t_sub(end, start), dtype);
    Value *step = t_may_round(t_div(span, t_may_round(t_size(span, last), dtype)), dtype);
    Value *is_early = t_lt(places, t_size(places, size_floordiv(steps, size_of(2))));
    Value *counts = t_where(is_early, places, t_sub(places, t_size(places, last)));
    Value *way = t_may_round(t_mul(step, t_may_round(t_cast(counts, wide), dtype)), dtype);
    return t_any_zero(t_add(t_where(is_early, start, end), way));
}

static Value *linspace(const Call *c) {
    DType dtype = dtype_between_ends(c);
    Shape shape = SHAPE(c->arg[2].size);
    if (shape.dim[0].value <= 1)
        return t_expand(scalar_in(c, shape.dim[0].value ? c->arg[0] : arg_int(0), dtype), &shape);
    return t_cast(evenly_spaced(c, dtype), dtype);
}

static Value *logspace(const Call *c) {
    DType dtype = dtype_between_ends(c), wide = dtype_of_steps(dtype);
    Shape shape = SHAPE(c->arg[2].size);
    Value *exponents = shape.dim[0].value > 1 ? evenly_spaced(c, dtype)
                                              : t_expand(operand_in(c, c->arg[0], wide), &shape);
    return t_cast(t_binary(P_POW, operand_in(c, c->arg[3], wide), exponents), dtype);
}

#define TYPED "*, DType? dtype=none)"
#define BETWEEN                                                                                    \
    ".default|Tensor_Tensor|Tensor_Scalar|Scalar_Tensor(Operand start, Operand end, int steps, "

const OpRow range_ops[] = {
    {"arange(Scalar end, " TYPED, arange, 0, 1},
    {"arange.start(Scalar start, Scalar end, " TYPED, arange, 0, 2},
    {"arange.start_step(Scalar start, Scalar end, Scalar step=1, " TYPED, arange, 0, 3},
    {"prims.iota(int length, *, int start=0, int step=1, DType dtype=i64, bool "
     "requires_grad=false)",
     iota},
    {"linspace" BETWEEN TYPED, linspace},
    {"logspace" BETWEEN "float base=10.0, " TYPED, logspace},
    {0},
};
