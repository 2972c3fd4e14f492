/* reduce.c: sums, means, extremes and spreads over dims, and running totals along one. */
#include "ir/define.h"

#include <math.h>

/* Reads the arguments named dim, keepdim and dtype, wherever an overload has them. */
typedef struct Reduction {
    DimSet dims;
    bool keeps_dims;
    DType dtype; /* of the result */
} Reduction;

static Reduction reduction_of(const Call *c, DType otherwise) {
    int dim = param_place(c, "dim"), keepdim = param_place(c, "keepdim");
    int dtype = param_place(c, "dtype");
    return (Reduction){dim < 0 ? dims_below(c->x[0]->rank) : dims_arg(c, dim, c->x[0]),
                       keepdim >= 0 && c->arg[keepdim].flag,
                       dtype < 0 ? otherwise : dtype_arg(c, dtype, otherwise)};
}

static Value *finish(const Reduction *r, Value *reduced) {
    reduced = t_cast(reduced, r->dtype);
    return r->keeps_dims ? reduced : t_squeeze(reduced, r->dims);
}

static DType total_dtype(const Call *c) {
    return dtype_is_integral(c->dtype) ? I64 : c->dtype;
}

static Value *total(const Call *c) {
    Reduction r = reduction_of(c, total_dtype(c));
    Shape shape = value_shape(c->x[0]);
    Value *reduced = t_reduce(t_widen(t_cast(c->x[0], r.dtype)), (Prim)c->variant, r.dims);
    if (c->variant == P_MUL && dtype_is_half(r.dtype)) /* eager rounds after every factor */
        reduced->leeway = (Leeway){shape_count_in(&shape, r.dims).value - 1, r.dtype};
    return finish(&r, reduced);
}

static Value *mean(const Call *c) {
    Reduction r = reduction_of(c, c->dtype);
    require(c, !dtype_is_integral(r.dtype), "needs floats, got %s; give a dtype",
            dtype_name(r.dtype));
    return finish(&r, t_mean(t_cast(c->x[0], dtype_arithmetic(r.dtype)), r.dims));
}

static Value *extreme(const Call *c) {
    Reduction r = reduction_of(c, c->dtype);
    return finish(&r, t_reduce(t_widen(c->x[0]), (Prim)c->variant, r.dims));
}

/* The variant is P_MAX or P_MIN; the smallest is the largest in reverse order. */
static Value *place_of_extreme(const Call *c) {
    Reduction r = reduction_of(c, I64);
    Shape shape = value_shape(c->x[0]), kept = shape_with_ones(&shape, r.dims);
    bool is_flat = !is_given(c, 1) || shape.rank == 0;
    Value *x = t_widen(is_flat ? t_flatten(c->x[0]) : c->x[0]);
    if (c->variant == P_MIN)
        x = dtype_is_float(x->dtype) ? t_neg(x) : t_not(x);
    return finish(&r, t_reshape(t_argmax(x, is_flat ? 0 : dim_arg(c, 1, x)), &kept));
}

static Value *extreme_and_place(const Call *c) {
    yield(c, extreme(c));
    return place_of_extreme(c);
}

/* The variant is P_ADD for any and P_MUL for all, which on bools are `or` and `and`. */
static Value *quantify(const Call *c) {
    Reduction r = reduction_of(c, c->dtype == U8 ? U8 : BOOL);
    if (param_place(c, "dim") >= 0 && c->arg[1].kind == ARG_LIST && c->arg[1].count == 0)
        r.dims = 0;
    return finish(&r, t_reduce(t_cast(c->x[0], BOOL), (Prim)c->variant, r.dims));
}

static Value *count_nonzero(const Call *c) {
    Reduction r = reduction_of(c, I64);
    return finish(&r, t_reduce(t_cast(t_cast(c->x[0], BOOL), I64), P_ADD, r.dims));
}

static Value *logsumexp(const Call *c) {
    Reduction r = reduction_of(c, c->dtype);
    Value *x = c->x[0], *shift = t_number(x, 0);
    if (value_count(x).value > 0) {
        Value *top = t_reduce(x, P_MAX, r.dims);
        shift = t_where(t_eqn(t_abs(top), INFINITY), shift, top);
    }
    Value *weights = t_may_round(t_exp(t_may_round(t_sub(x, shift), c->dtype)), c->dtype);
    Value *sum = t_may_round(t_reduce(weights, P_ADD, r.dims), c->dtype);
    return finish(&r, t_add(t_may_round(t_log(sum), c->dtype), shift));
}

enum { TAKES_ROOT = 1, GIVES_MEAN = 2 };

static Value *correction_of(const Call *c) {
    int unbiased = param_place(c, "unbiased"), correction = param_place(c, "correction");
    if (unbiased >= 0)
        return t_const(c->graph, arg_int(c->arg[unbiased].flag), F64);
    return operand_in(c, is_given(c, correction) ? c->arg[correction] : arg_int(1), F64);
}

static Value *squared_length(Value *x) {
    if (!dtype_is_complex(x->dtype))
        return t_square(x);
    Value *re = t_square(t_real(x));
    return t_add(re, t_square(t_imag(x)));
}

static Value *norm_of_order(Value *x, double order, DimSet dims) {
    if (order == 2)
        return t_sqrt(t_reduce(squared_length(x), P_ADD, dims));
    Value *lengths = t_abs(x);
    if (isinf(order) || order == 1)
        return t_reduce(lengths, order == 1 ? P_ADD : order > 0 ? P_MAX : P_MIN, dims);
    if (order == 0)
        return t_reduce(t_cast(t_cast(x, BOOL), lengths->dtype), P_ADD, dims);
    Value *sum = t_reduce(t_binary(P_POW, lengths, t_number(lengths, order)), P_ADD, dims);
    return t_binary(P_POW, sum, t_number(sum, 1 / order));
}

static Value *vector_norm(const Call *c) {
    if (!arg_is_number(c->arg[1]))
        graph_unsupported(c->graph, "tgdb lacks a norm whose order is computed");
    Reduction r = reduction_of(c, c->dtype);
    require(c, dtype_kind(r.dtype) == dtype_kind(c->dtype) && dtype_holds(r.dtype, c->dtype),
            "cannot compute a norm of %s in %s", dtype_name(c->dtype), dtype_name(r.dtype));
    Shape shape = value_shape(c->x[0]);
    int64_t count = shape_count_in(&shape, r.dims).value;
    double order = arg_number(c->arg[1]).re;
    require(c, order >= 0 || count > 0, "a norm of negative order needs at least one element");
    Value *x = t_cast(c->x[0], dtype_arithmetic(r.dtype));
    r.dtype = dtype_part(r.dtype);
    /* Eager takes a lone element's length as it is, where a power of it could overflow. */
    return finish(&r, norm_of_order(x, count == 1 && order != 0 ? 1 : order, r.dims));
}

/* In f64, as eager: the squares of an f32 can overflow where their deviation does not. */
static Value *spread(const Call *c) {
    Reduction r = reduction_of(c, dtype_part(c->dtype));
    Shape shape = value_shape(c->x[0]);
    Value *x = t_cast(c->x[0], dtype_promote(c->dtype, F64)), *centre = t_mean(x, r.dims);
    Value *squares = t_reduce(squared_length(t_sub(x, centre)), P_ADD, r.dims);
    Value *count = t_size(squares, shape_count_in(&shape, r.dims));
    Value *variance = t_div(squares, t_maxn(t_sub(count, correction_of(c)), 0));
    yield(c, finish(&r, c->variant & TAKES_ROOT ? t_sqrt(variance) : variance));
    r.dtype = c->dtype;
    return c->variant & GIVES_MEAN ? finish(&r, centre) : NULL;
}

static Value *running_total(const Call *c) {
    DType dtype = dtype_arg(c, 2, total_dtype(c));
    require(c, !c->op->functional || !is_given(c, 2) || dtype == c->dtype,
            "cannot change the dtype in place");
    require(c, dtype != BOOL, "cannot accumulate in bool");
    int dim = dim_arg(c, 1, c->x[0]);
    Value *x = t_cast(c->x[0], dtype);
    return x->rank ? t_cast(t_scan(t_widen(x), (Prim)c->variant, dim), dtype) : x;
}

#define WHOLE "(Tensor self, *, DType? dtype=none)"
#define OVER_DIMS "(Tensor self, int[1]? dim, bool keepdim=false, *, DType? dtype=none)"
#define ONE_DIM "(Tensor self, int dim, bool keepdim=false)"
#define SPREAD_ROWS(name, variant)                                                                 \
    {name "(Tensor self, bool unbiased=true)", spread, INEXACT, variant},                          \
        {name ".dim(Tensor self, int[1]? dim, bool unbiased=true, bool keepdim=false)", spread,    \
         INEXACT, variant},                                                                        \
    {                                                                                              \
        name ".correction(Tensor self, int[1]? dim=none, *, Scalar? correction=none, "             \
             "bool keepdim=false)",                                                                \
            spread, INEXACT, variant                                                               \
    }

enum { INEXACT = OP_NO_BOOL | OP_NO_INT, ORDERED = OP_NO_COMPLEX };

const OpRow reduce_ops[] = {
    {"sum" WHOLE, total, 0, P_ADD},
    {"sum.dim_IntList" OVER_DIMS, total, 0, P_ADD},
    {"prod" WHOLE, total, 0, P_MUL},
    {"prod.dim_int(Tensor self, int dim, bool keepdim=false, *, DType? dtype=none)", total, 0,
     P_MUL},
    {"mean" WHOLE, mean},
    {"mean.dim" OVER_DIMS, mean},
    {"amax(Tensor self, int[1] dim=[], bool keepdim=false)", extreme, ORDERED, P_MAX},
    {"amin(Tensor self, int[1] dim=[], bool keepdim=false)", extreme, ORDERED, P_MIN},
    {"max(Tensor self)", extreme, ORDERED, P_MAX},
    {"min(Tensor self)", extreme, ORDERED, P_MIN},
    {"max.dim" ONE_DIM, extreme_and_place, ORDERED, P_MAX},
    {"min.dim" ONE_DIM, extreme_and_place, ORDERED, P_MIN},
    {"argmax(Tensor self, int? dim=none, bool keepdim=false)", place_of_extreme,
     ORDERED | OP_NO_BOOL, P_MAX},
    {"argmin(Tensor self, int? dim=none, bool keepdim=false)", place_of_extreme,
     ORDERED | OP_NO_BOOL, P_MIN},
    {"any(Tensor self)", quantify, 0, P_ADD},
    {"any.dim" ONE_DIM, quantify, 0, P_ADD},
    {"any.dims(Tensor self, int[]? dim=none, bool keepdim=false)", quantify, 0, P_ADD},
    {"all(Tensor self)", quantify, 0, P_MUL},
    {"all.dim" ONE_DIM, quantify, 0, P_MUL},
    {"all.dims(Tensor self, int[]? dim=none, bool keepdim=false)", quantify, 0, P_MUL},
    {"count_nonzero(Tensor self, int? dim=none)", count_nonzero},
    {"count_nonzero.dim_IntList(Tensor self, int[] dim)", count_nonzero},
    {"logsumexp(Tensor self, int[1] dim, bool keepdim=false)", logsumexp,
     OP_PROMOTES | OP_TO_FLOAT},
    {"linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=none, bool keepdim=false, *, "
     "DType? dtype=none)",
     vector_norm, INEXACT},
    SPREAD_ROWS("var", 0),
    SPREAD_ROWS("std", TAKES_ROOT),
    SPREAD_ROWS("var_mean", GIVES_MEAN),
    SPREAD_ROWS("std_mean", TAKES_ROOT | GIVES_MEAN),
    {"cumsum(Tensor self, int dim, *, DType? dtype=none)", running_total, OP_IN_PLACE, P_ADD},
    {"cumprod(Tensor self, int dim, *, DType? dtype=none)", running_total, OP_IN_PLACE, P_MUL},
    {0},
};
