/* order.c: sorting, and what builds on it. Equal elements keep their order here, but
 * PyTorch promises that only of a stable sort. */
#include "ir/define.h"

typedef struct Sorted {
    Value *values, *places;
} Sorted;

static Sorted sorted(Value *x, int dim, bool descending, bool is_stable) {
    if (x->rank == 0)
        return (Sorted){x, t_const(x->graph, arg_int(0), I64)};
    Value *places = t_argsort(t_widen(x), dim, descending);
    Value *values = t_take_along(x, places, dim);
    if (!is_stable) { /* a step of its own, since ties leave the values in no doubt */
        places = t_argsort(t_widen(x), dim, descending);
        places->leeway.has_open_ties = true;
    }
    return (Sorted){values, places};
}

static Sorted sorted_by_args(const Call *c) {
    int dim = dim_arg(c, param_place(c, "dim"), c->x[0]);
    int stable = param_place(c, "stable");
    bool is_stable = stable >= 0 && is_given(c, stable) && c->arg[stable].flag;
    return sorted(c->x[0], dim, c->arg[param_place(c, "descending")].flag, is_stable);
}

static Value *sort(const Call *c) {
    Sorted s = sorted_by_args(c);
    yield(c, s.values);
    return s.places;
}

static Value *argsort(const Call *c) {
    return sorted_by_args(c).places;
}

static Value *topk(const Call *c) {
    Value *x = c->x[0];
    int dim = dim_arg(c, 2, x);
    Size k = c->arg[1].size;
    require(c, k.value >= 0 && k.value <= (x->rank ? x->shape[dim].value : 1), "k is out of range");
    Sorted s = sorted(x, dim, c->arg[3].flag, false);
    yield(c, x->rank ? t_narrow(s.values, dim, size_of(0), k) : s.values);
    return x->rank ? t_narrow(s.places, dim, size_of(0), k) : s.places;
}

enum { SORTS = OP_NO_COMPLEX | OP_KEEPS_ORDER };

const OpRow order_ops[] = {
    {"sort(Tensor self, int dim=-1, bool descending=false)", sort, SORTS},
    {"sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=false)", sort, SORTS},
    {"argsort(Tensor self, int dim=-1, bool descending=false)", argsort, SORTS},
    {"argsort.stable(Tensor self, *, bool stable, int dim=-1, bool descending=false)", argsort,
     SORTS},
    {"topk(Tensor self, int k, int dim=-1, bool largest=true, bool sorted=true)", topk,
     OP_NO_COMPLEX | OP_NO_BOOL},
    {0},
};
