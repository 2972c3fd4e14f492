/* scan.c: running totals and extremes along a dim, and the differences that undo a running sum. */
#include "ir/ops/fold.h"

#include <math.h>

static Value *running_total(const Call *c) {
    DType dtype = dtype_arg(c, 2, total_dtype(c));
    require(c, !c->op->functional || !is_given(c, 2) || dtype == c->dtype,
            "cannot change the dtype in place");
    require(c, dtype != BOOL, "cannot accumulate in bool");
    int dim = dim_arg(c, 1, c->x[0]);
    Value *x = t_cast(c->x[0], dtype);
    return x->rank ? t_cast(fold_along(t_widen(x), (Prim)c->variant, dim), dtype) : x;
}

/* The variant is P_MAX or P_MIN. Of equal elements, and of NaNs, the last one counts. */
static Value *running_extreme(const Call *c) {
    Prim choose = (Prim)c->variant;
    int dim = dim_arg(c, 1, c->x[0]);
    Value *x = t_widen(with_a_dim(c->x[0])), *values = t_scan(x, choose, dim);
    Value *record = previous(values, dim, identity_of(choose, x));
    Value *is_record = choose == P_MAX ? t_ge(x, record) : t_le(x, record);
    yield(c, shaped_like_self(c, t_cast(values, c->dtype)));
    return shaped_like_self(c, last_place_where(t_or(is_record, t_is_nan(x)), dim));
}

static Value *real_part(Value *x) {
    return t_cast(x, dtype_part(x->dtype));
}

/* What the smaller of two logarithms adds to the larger, when their exponentials are summed. */
static Value *log_gain(Value *larger, Value *smaller) {
    Value *ratio = t_exp(t_sub(smaller, larger));
    Value *gain = dtype_is_complex(ratio->dtype) ? t_log(t_addn(ratio, 1)) : t_log1p(ratio);
    Value *is_infinite = t_eqn(t_abs(real_part(larger)), INFINITY);
    return t_where(t_and(is_infinite, t_not(t_is_nan(smaller))), t_number(gain, 0), gain);
}

static Value *log_of_sum(Value *a, Value *b) {
    if (!dtype_is_complex(a->dtype)) {
        Value *larger = t_max(a, b);
        return t_add(larger, log_gain(larger, t_min(a, b)));
    }
    Value *real = t_real(a), *is_b_larger = t_lt(real, t_real(b));
    Value *larger = t_where(is_b_larger, b, a);
    return t_add(larger, log_gain(larger, t_where(is_b_larger, a, b)));
}

/* The order of the additions decides by how many turns an angle is off. In the CPU's order, it
 * starts anew from each element that outweighs all before it, and gains a little from each other.
 */
static Value *angles_in_serial_order(Value *x, Value *totals, int dim) {
    Value *before = previous(totals, dim, t_number(totals, -INFINITY));
    Value *real = t_real(x), *is_start = t_ge(real, t_real(before));
    Value *larger = t_where(is_start, x, before);
    Value *gains = t_imag(log_gain(larger, t_where(is_start, before, x)));
    Value *gained = t_scan(gains, P_ADD, dim), *own = t_add(t_imag(x), gains);
    Value *bases = t_take_along(t_sub(own, gained), last_place_where(is_start, dim), dim);
    return t_add(bases, gained);
}

static Value *logcumsumexp(const Call *c) {
    int dim = dim_arg(c, 1, c->x[0]);
    Value *x = c->x[0];
    if (x->rank == 0)
        return x;
    Value *totals = scan_with(x, log_of_sum, dim);
    if (!dtype_is_complex(x->dtype))
        return t_any_zero(t_addn(totals, 0)); /* in eager, even a lone -0 comes out as 0 */
    Value *real = t_real(totals);
    return t_complex(real, angles_in_serial_order(x, totals, dim));
}

static Value *differences(const Call *c) {
    enum { MOST_ROUNDS = 1000 };
    require(c, c->x[0]->rank > 0, "needs a tensor with at least one dim");
    int dim = dim_arg(c, 2, c->x[0]), count = 0;
    int64_t rounds = int_arg(c, 1);
    require(c, rounds >= 0, "n cannot be negative");
    if (rounds > MOST_ROUNDS)
        graph_unsupported(c->graph, "tgdb lacks differences of an order above %d", MOST_ROUNDS);
    DimOrder order = value_order(c->x[0]);
    if (rounds == 0)
        return t_copy_in_order(c->x[0], &order);
    Arg parts[3], in_order[] = {c->arg[3], c->arg[0], c->arg[4]};
    for (int i = 0; i < COUNT_OF(in_order); i++)
        if (in_order[i].kind == ARG_VALUE)
            parts[count++] = in_order[i];
    Value *x = T_CALL(c, "cat", arg_list(parts, count), arg_int(dim));
    for (; rounds > 0 && x->shape[dim].value > 0; rounds--) {
        Size rest = size_offset(x->shape[dim], -1);
        Value *later = t_narrow(x, dim, size_of(1), rest),
              *earlier = t_narrow(x, dim, size_of(0), rest);
        x = T_CALL(c, x->dtype == BOOL ? "logical_xor" : "sub", arg_value(later),
                   arg_value(earlier));
    }
    return count == 1 ? t_copy_in_order(x, &order) : t_copy(x);
}

const OpRow scan_ops[] = {
    {"cumsum(Tensor self, int dim, *, DType? dtype=none)", running_total, OP_IN_PLACE, P_ADD},
    {"cumprod(Tensor self, int dim, *, DType? dtype=none)", running_total, OP_IN_PLACE, P_MUL},
    {"cummax(Tensor self, int dim)", running_extreme, OP_NO_COMPLEX, P_MAX},
    {"cummin(Tensor self, int dim)", running_extreme, OP_NO_COMPLEX, P_MIN},
    {"logcumsumexp(Tensor self, int dim)", logcumsumexp, OP_PROMOTES | OP_NO_BOOL | OP_NO_INT},
    {"diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=none, Tensor? append=none)",
     differences, OP_OWN_ORDER},
    {0},
};
