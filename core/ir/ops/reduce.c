/* reduce.c: sums, products, means, extremes and truth over dims. */
#include "ir/ops/fold.h"

#include <math.h>

Reduction reduction_of(const Call *c, DType otherwise) {
    int dim = param_place(c, "dim"), keepdim = param_place(c, "keepdim");
    int dtype = param_place(c, "dtype"), output_dtype = param_place(c, "output_dtype");
    if (output_dtype >= 0 && is_given(c, output_dtype))
        graph_unsupported(c->graph, "tgdb lacks the argument 'output_dtype'");
    if (dim < 0)
        dim = param_place(c, "dims");
    return (Reduction){dim < 0 ? dims_below(c->x[0]->rank) : dims_arg(c, dim, c->x[0]),
                       keepdim >= 0 && c->arg[keepdim].flag,
                       dtype < 0 ? otherwise : dtype_arg(c, dtype, otherwise)};
}

Value *reduction_finish(const Reduction *r, Value *reduced) {
    reduced = t_cast(reduced, r->dtype);
    return r->keeps_dims ? reduced : t_squeeze(reduced, r->dims);
}

DType total_dtype(const Call *c) {
    return dtype_is_integral(c->dtype) ? I64 : c->dtype;
}

static Value *total_of(Value *x, Prim combine, const Reduction *r) {
    Value *reduced = fold_dims(t_widen(t_cast(x, r->dtype)), combine, r->dims);
    if (combine == P_MUL && dtype_is_half(r->dtype)) /* eager rounds after every factor */
        reduced->leeway = (Leeway){value_count_in(x, r->dims).value - 1, r->dtype};
    return reduction_finish(r, reduced);
}

static bool has_empty_dims(const Call *c) {
    return c->op->params.count > 1 && c->arg[1].kind == ARG_LIST && c->arg[1].count == 0;
}

static Value *total(const Call *c) {
    Reduction r = reduction_of(c, total_dtype(c));
    if (c->variant == P_MUL && has_empty_dims(c))
        return c->x[0];
    return total_of(c->x[0], (Prim)c->variant, &r);
}

static Value *nansum(const Call *c) {
    Reduction r = reduction_of(c, total_dtype(c));
    return total_of(t_where(t_is_nan(c->x[0]), t_number(c->x[0], 0), c->x[0]), P_ADD, &r);
}

static Value *nanmean(const Call *c) {
    Reduction r = reduction_of(c, c->dtype), counting = {r.dims, r.keeps_dims, I64};
    require(c, !dtype_is_integral(r.dtype), "needs floats, got %s", dtype_name(r.dtype));
    Value *count = total_of(t_not(t_is_nan(c->x[0])), P_ADD, &counting);
    return T_CALL(c, "div", arg_value(nansum(c)), arg_value(count));
}

static Value *sum_to_size(const Call *c) {
    Value *x = c->x[0];
    Shape wanted = shape_arg(c, 1), own = value_shape(x), both;
    require(c, shape_broadcast(&wanted, &own, &both) && shape_equal(&both, &own),
            "%s does not broadcast to %s", shape_text(c->graph, &wanted), value_type_text(x));
    int added = x->rank - wanted.rank;
    Reduction r = {dims_below(added), true, total_dtype(c)};
    for (int dim = added; dim < x->rank; dim++)
        if (wanted.dim[dim - added].value == 1 && own.dim[dim].value != 1)
            r.dims |= 1U << dim;
    return r.dims || x->rank == 0 ? t_reshape(total_of(x, P_ADD, &r), &wanted) : x;
}

static Value *mean(const Call *c) {
    Reduction r = reduction_of(c, c->dtype);
    require(c, !dtype_is_integral(r.dtype), "needs floats, got %s; give a dtype",
            dtype_name(r.dtype));
    return reduction_finish(&r, t_mean(t_cast(c->x[0], dtype_arithmetic(r.dtype)), r.dims));
}

static Value *extreme_by(const Call *c, Prim choose) {
    Reduction r = reduction_of(c, c->dtype);
    return reduction_finish(&r, t_reduce(t_widen(c->x[0]), choose, r.dims));
}

static Value *extreme(const Call *c) {
    return extreme_by(c, (Prim)c->variant);
}

static Value *both_extremes(const Call *c) {
    yield(c, extreme_by(c, P_MIN));
    return extreme_by(c, P_MAX);
}

/* The variant is P_MAX or P_MIN; the smallest is the largest in reverse order. */
static Value *place_of_extreme(const Call *c) {
    Reduction r = reduction_of(c, I64);
    Shape shape = value_shape(c->x[0]), kept = shape_with_ones(&shape, r.dims);
    bool is_flat = !is_given(c, 1) || shape.rank == 0;
    Value *x = t_widen(is_flat ? t_flatten(c->x[0]) : c->x[0]);
    if (c->variant == P_MIN)
        x = dtype_is_float(x->dtype) ? t_neg(x) : t_not(x);
    return reduction_finish(&r, t_reshape(t_argmax(x, is_flat ? 0 : dim_arg(c, 1, x)), &kept));
}

static Value *extreme_and_place(const Call *c) {
    yield(c, extreme(c));
    return place_of_extreme(c);
}

/* The variant is P_ADD for any and P_MUL for all, which on bools are `or` and `and`. */
static Value *quantify(const Call *c) {
    Reduction r = reduction_of(c, c->dtype == U8 ? U8 : BOOL);
    if (has_empty_dims(c))
        r.dims = 0;
    return reduction_finish(&r, t_reduce(t_cast(c->x[0], BOOL), (Prim)c->variant, r.dims));
}

static Value *count_nonzero(const Call *c) {
    Reduction r = reduction_of(c, I64);
    return reduction_finish(&r, t_reduce(t_cast(t_cast(c->x[0], BOOL), I64), P_ADD, r.dims));
}

static Value *everywhere(Value *holds) {
    return t_squeeze(t_reduce(holds, P_MUL, dims_below(holds->rank)), dims_below(holds->rank));
}

static Value *equal(const Call *c) {
    Shape own = value_shape(c->x[0]), other = value_shape(c->x[1]);
    if (!shape_equal(&own, &other))
        return t_const(c->graph, arg_bool(false), BOOL);
    return everywhere(T_CALL(c, "eq", c->arg[0], c->arg[1]));
}

static Value *allclose(const Call *c) {
    return everywhere(t_call(c, "isclose", c->arg, c->op->params.count).items[0]);
}

static Value *logsumexp(const Call *c) {
    Reduction r = reduction_of(c, c->dtype);
    Value *x = c->x[0], *shift = t_number(x, 0);
    if (value_count(x).value > 0) {
        Value *top = t_reduce(t_cast(x, dtype_part(x->dtype)), P_MAX, r.dims);
        shift = t_where(t_eqn(t_abs(top), INFINITY), shift, t_cast(top, x->dtype));
    }
    Value *weights = t_may_round(t_exp(t_may_round(t_sub(x, shift), c->dtype)), c->dtype);
    Value *sum = t_may_round(t_reduce(weights, P_ADD, r.dims), c->dtype);
    return reduction_finish(&r, t_add(t_may_round(t_log(sum), c->dtype), shift));
}

#define WHOLE "(Tensor self, *, DType? dtype=none)"
#define OVER_DIMS "(Tensor self, int[1]? dim, bool keepdim=false, *, DType? dtype=none)"
#define ONE_DIM "(Tensor self, int dim, bool keepdim=false)"
#define SKIPPING_NAN "(Tensor self, int[1]? dim=none, bool keepdim=false, *, DType? dtype=none)"
#define PRIM "(Tensor inp, int[]? dims, *, DType? output_dtype=none)"

enum { ORDERED = OP_NO_COMPLEX };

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
    {"special_logsumexp = logsumexp"},
    {"nansum" SKIPPING_NAN, nansum},
    {"nanmean" SKIPPING_NAN, nanmean, OP_NO_BOOL | OP_NO_INT},
    {"sum_to_size(Tensor self, int[] size)", sum_to_size, OP_VIEW},
    {"aminmax(Tensor self, *, int? dim=none, bool keepdim=false)", both_extremes, ORDERED},
    {"equal(Tensor self, Tensor other)", equal, OP_SCALAR},
    {"allclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, "
     "bool equal_nan=false)",
     allclose, OP_SCALAR},
    {"prims.sum" PRIM, total, 0, P_ADD},
    {"prims.prod" PRIM, total, 0, P_MUL},
    {"prims.amax" PRIM, extreme, ORDERED, P_MAX},
    {"prims.amin" PRIM, extreme, ORDERED, P_MIN},
    {0},
};
