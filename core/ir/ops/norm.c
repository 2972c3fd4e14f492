/* norm.c: how far values lie from zero or from their mean: norms and variances. */
#include "ir/ops/fold.h"

#include <math.h>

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
    Arg given = is_given(c, 1) ? c->arg[1] : arg_int(2);
    if (!arg_is_number(given))
        graph_unsupported(c->graph, "tgdb lacks a norm whose order is computed");
    Reduction r = reduction_of(c, c->dtype);
    require(c, dtype_kind(r.dtype) == dtype_kind(c->dtype) && dtype_holds(r.dtype, c->dtype),
            "cannot compute a norm of %s in %s", dtype_name(c->dtype), dtype_name(r.dtype));
    int64_t count = value_count_in(c->x[0], r.dims).value;
    require(c, given.kind != ARG_COMPLEX, "the order must be real");
    double order = arg_number(given).re;
    require(c, order >= 0 || count > 0, "a norm of negative order needs at least one element");
    Value *x = t_cast(c->x[0], dtype_arithmetic(r.dtype));
    r.dtype = dtype_part(r.dtype);
    /* Eager takes a lone element's length as it is, where a power of it could overflow, but not
     * that of a tensor of rank 0 whose dim is named. */
    bool names_dims = param_place(c, "dim") >= 0 && is_given(c, 2) && c->arg[2].count > 0;
    bool is_lone = count == 1 && order != 0 && (x->rank > 0 || !names_dims);
    return reduction_finish(&r, norm_of_order(x, is_lone ? 1 : order, r.dims));
}

enum { TAKES_ROOT = 1, GIVES_MEAN = 2 };

static Value *correction_of(const Call *c) {
    int unbiased = param_place(c, "unbiased"), correction = param_place(c, "correction");
    if (unbiased >= 0)
        return t_const(c->graph, arg_int(c->arg[unbiased].flag), F64);
    return operand_in(c, is_given(c, correction) ? c->arg[correction] : arg_int(1), F64);
}

/* In f64, as eager: the squares of an f32 can overflow where their deviation does not. */
static Value *spread(const Call *c) {
    Reduction r = reduction_of(c, dtype_part(c->dtype));
    Value *x = t_cast(c->x[0], dtype_promote(c->dtype, F64));
    Size count = value_count_in(c->x[0], r.dims);
    /* Eager keeps a running mean, which is not exact even where the sum is. */
    Value *centre = t_mean(count.value > 1 ? t_may_err(x, 1) : x, r.dims);
    Value *squares = t_reduce(squared_length(t_sub(x, centre)), P_ADD, r.dims);
    Value *freedom = t_maxn(t_sub(t_size(squares, count), correction_of(c)), 0);
    Value *variance = t_div(squares, count.value ? freedom : t_number(squares, 0));
    yield(c, reduction_finish(&r, c->variant & TAKES_ROOT ? t_sqrt(variance) : variance));
    if (!(c->variant & GIVES_MEAN))
        return NULL;
    /* A running mean turns from infinite to NaN if any element follows, so the order decides. */
    r.dtype = c->dtype;
    return reduction_finish(&r, t_open_where(t_eqn(t_abs(centre), INFINITY), centre));
}

#define SPREAD_ROWS(name, variant)                                                                 \
    {name "(Tensor self, bool unbiased=true)", spread, INEXACT, variant},                          \
        {name ".dim(Tensor self, int[1]? dim, bool unbiased=true, bool keepdim=false)", spread,    \
         INEXACT, variant},                                                                        \
    {                                                                                              \
        name ".correction(Tensor self, int[1]? dim=none, *, Scalar? correction=none, "             \
             "bool keepdim=false)",                                                                \
            spread, INEXACT, variant                                                               \
    }

enum { INEXACT = OP_NO_BOOL | OP_NO_INT };

const OpRow norm_ops[] = {
    {"linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=none, bool keepdim=false, *, "
     "DType? dtype=none)",
     vector_norm, INEXACT},
    SPREAD_ROWS("var", 0),
    SPREAD_ROWS("std", TAKES_ROOT),
    SPREAD_ROWS("var_mean", GIVES_MEAN),
    SPREAD_ROWS("std_mean", TAKES_ROOT | GIVES_MEAN),
    {"prims.var(Tensor inp, int[]? dims, float? correction=1, *, DType? output_dtype=none)", spread,
     INEXACT},
    {"norm.Scalar(Tensor self, Scalar p=2)", vector_norm, INEXACT},
    {"norm.ScalarOpt_dim(Tensor self, Scalar? p, int[1] dim, bool keepdim=false)", vector_norm,
     INEXACT},
    {"norm.ScalarOpt_dtype(Tensor self, Scalar? p, *, DType dtype)", vector_norm, INEXACT},
    {"norm.ScalarOpt_dim_dtype(Tensor self, Scalar? p, int[1] dim, bool keepdim, *, DType dtype)",
     vector_norm, INEXACT},
    {0},
};
