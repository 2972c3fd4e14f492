/* softmax.c: softmax, its relatives and their gradients. */
#include "ir/define.h"

#include <math.h>

/* The variant is true for the logarithm. */
static Value *softmax_in(const Call *c, Value *x, DType dtype) {
    DimSet dims = dims_arg(c, 1, x);
    require(c, dtype_is_float(dtype), "needs floats, got %s", dtype_name(dtype));
    if (value_count(x).value == 0)
        return t_cast(x, dtype);
    x = t_widen(x);
    Value *shifted = t_sub(x, t_reduce(x, P_MAX, dims)), *weights = t_exp(shifted);
    Value *total = t_reduce(weights, P_ADD, dims);
    if (c->variant)
        return t_cast(t_sub(shifted, t_may_round(t_log(t_may_round(total, dtype)), dtype)), dtype);
    if (!dims_have(dims, x->rank ? x->rank - 1 : 0)) /* then eager keeps them in its result */
        t_may_round(weights, dtype);
    return t_cast(t_div(weights, total), dtype);
}

static Value *raw_softmax(const Call *c) {
    require(c, !c->arg[2].flag || c->dtype == F16, "half_to_float needs f16");
    return softmax_in(c, c->x[0], c->arg[2].flag ? F32 : c->dtype);
}

static Value *softmax(const Call *c) {
    DType dtype = dtype_arg(c, 2, c->dtype);
    return softmax_in(c, t_cast(c->x[0], dtype), dtype);
}

/* A row that is masked out entirely gives zeros, where softmax gives NaN. */
static Value *safe_softmax(const Call *c) {
    Value *plain = softmax(c),
          *is_masked =
              t_eqn(t_widen(t_cast(c->x[0], dtype_is_float(c->dtype) ? c->dtype : F32)), -INFINITY);
    Value *is_row_masked = t_reduce(is_masked, P_MUL, dims_arg(c, 1, plain));
    return t_where(is_row_masked, t_number(plain, 0), plain);
}

/* The largest element, and the sum by which softmax divides. */
static Value *softmax_statistics(const Call *c) {
    DimSet dims = dims_arg(c, 1, c->x[0]);
    Value *x = t_widen(c->x[0]), *largest = t_reduce(x, P_MAX, dims);
    Value *weights = t_may_round(t_exp(t_may_round(t_sub(x, largest), c->dtype)), c->dtype);
    yield(c, t_cast(largest, c->dtype));
    return t_cast(t_reduce(weights, P_ADD, dims), c->dtype);
}

/* The variant is true for the logarithm. */
/* A kernel may multiply the difference out, which turns the sign of a zero. */
static Value *softmax_backward(const Call *c) {
    require_same_dtypes(c, c->x[0], c->x[1]);
    Value *gradient = t_widen(c->x[0]), *result = t_widen(c->x[1]);
    DimSet dims = dims_arg(c, 2, result);
    Value *total = t_reduce(c->variant ? gradient : t_mul(gradient, result), P_ADD, dims);
    return t_cast(c->variant ? t_sub(gradient, t_mul(t_exp(result), total))
                             : t_any_zero(t_mul(t_sub(gradient, total), result)),
                  c->arg[3].dtype);
}

#define BACKWARD "(Tensor grad_output, Tensor output, int dim, DType input_dtype)"

const OpRow softmax_ops[] = {
    {"_softmax(Tensor self, int dim, bool half_to_float)", raw_softmax, 0, false},
    {"_log_softmax(Tensor self, int dim, bool half_to_float)", raw_softmax, 0, true},
    {"softmax.int(Tensor self, int dim, DType? dtype=none)", softmax, 0, false},
    {"log_softmax.int(Tensor self, int dim, DType? dtype=none)", softmax, 0, true},
    {"_safe_softmax(Tensor self, int dim, DType? dtype=none)", safe_softmax, 0, false},
    {"special_softmax(Tensor self, int dim, DType? dtype=none)", softmax, 0, false},
    {"special_log_softmax(Tensor self, int dim, *, DType? dtype=none)", softmax, 0, true},
    {"prims.prepare_softmax_online(Tensor a, int dim)", softmax_statistics, OP_FLOATS_ONLY},
    {"_softmax_backward_data" BACKWARD, softmax_backward, OP_FLOATS_ONLY, false},
    {"_log_softmax_backward_data" BACKWARD, softmax_backward, OP_FLOATS_ONLY, true},
    {0},
};
