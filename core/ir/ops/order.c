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

/* Counts the boundaries that lie before each value, which is where a binary search would end. */
static Value *insertion_places(const Call *c, Value *boundaries, Value *values, bool is_right) {
    require(c, boundaries->rank > 0, "the boundaries need at least one dim");
    Shape rows = shape_from(boundaries->shape, boundaries->rank - 1);
    Shape own = shape_from(values->shape, values->rank - (values->rank > 0));
    require(c, boundaries->rank == 1 || (values->rank > 0 && shape_equal(&rows, &own)),
            "the boundaries and the values differ in a dim that is not the last");
    if (boundaries->rank > 1)
        boundaries = t_unsqueeze(boundaries, boundaries->rank - 1);
    Value *probes = t_unsqueeze(values, values->rank);
    Value *is_before = t_not(is_right ? t_gt(boundaries, probes) : t_ge(boundaries, probes));
    DimSet last = 1U << values->rank;
    Value *places = t_sum_away(t_cast(is_before, I64), last);
    return t_cast(places, c->arg[2].flag ? I32 : I64);
}

static Value *searchsorted(const Call *c) {
    int side = choice_arg(c, 4, "left|right");
    require(c, side != 0 || !c->arg[3].flag, "side and right contradict each other");
    if (is_given(c, 5))
        graph_unsupported(c->graph, "tgdb lacks the argument 'sorter'");
    return insertion_places(c, c->x[0], c->x[1], side == 1 || c->arg[3].flag);
}

static Value *bucketize(const Call *c) {
    require_rank(c, 1, 1);
    return insertion_places(c, c->x[1], c->x[0], c->arg[3].flag);
}

/* Of a vector: true where an element differs from the one before it. */
static Value *starts_of_runs(Value *x) {
    Size rest = size_offset(x->shape[0], -1), zero = size_of(0), one = size_of(1);
    if (rest.value < 0)
        return t_cast(x, BOOL);
    Value *changes = t_not(t_eq(t_narrow(x, 0, one, rest), t_narrow(x, 0, zero, rest)));
    return t_pad(changes, 0, one, zero, t_number(changes, 1));
}

/* As on the CPU, the result is always sorted, and what is not asked for is empty. */
static Value *unique(const Call *c) {
    Shape shape = value_shape(c->x[0]);
    Sorted s = sorted(t_flatten(c->x[0]), 0, false, true);
    Value *is_start = starts_of_runs(t_widen(s.values)), *starts = places_of_true(c, is_start);
    Value *nothing = t_iota(c->graph, size_of(0));
    yield(c, t_gather(s.values, &starts));
    Value *ranks = t_subn(t_scan(t_cast(is_start, I64), P_ADD, 0), 1);
    yield(c, c->arg[2].flag ? t_reshape(t_scatter(ranks, &s.places, ranks, P_COPY, 0), &shape)
                            : nothing);
    if (param_place(c, "return_counts") < 0)
        return NULL;
    Value *ends = t_pad(starts, 0, size_of(0), size_of(1), t_size(starts, shape_count(&shape)));
    return c->arg[3].flag ? t_sub(t_narrow(ends, 0, size_of(1), starts->shape[0]), starts)
                          : nothing;
}

#define PLACES "*, bool out_int32=false, bool right=false"
#define UNIQUE "(Tensor self, bool sorted=true, bool return_inverse=false"

enum { SEARCHES = OP_PROMOTES | OP_NARROW_SCALARS | OP_NO_COMPLEX };
enum { SORTS = OP_NO_COMPLEX | OP_KEEPS_ORDER };

const OpRow order_ops[] = {
    {"sort(Tensor self, int dim=-1, bool descending=false)", sort, SORTS},
    {"sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=false)", sort, SORTS},
    {"argsort(Tensor self, int dim=-1, bool descending=false)", argsort, SORTS},
    {"argsort.stable(Tensor self, *, bool stable, int dim=-1, bool descending=false)", argsort,
     SORTS},
    {"topk(Tensor self, int k, int dim=-1, bool largest=true, bool sorted=true)", topk,
     OP_NO_COMPLEX | OP_NO_BOOL},
    {"searchsorted.Tensor|Scalar(Tensor sorted_sequence, Operand self, " PLACES
     ", str? side=none, Any? sorter=none)",
     searchsorted, SEARCHES},
    {"bucketize.Tensor|Scalar(Operand self, Tensor boundaries, " PLACES ")", bucketize, SEARCHES},
    {"_unique" UNIQUE ")", unique, OP_NO_COMPLEX},
    {"_unique2" UNIQUE ", bool return_counts=false)", unique, OP_NO_COMPLEX},
    {0},
};
