#include "ir/ops/sorting.h"

Sorted sorted(Value *x, int dim, bool descending, bool is_stable) {
    if (x->rank == 0)
        return (Sorted){x, t_const(x->graph, arg_int(0), I64)};
    Value *places = t_argsort(t_widen(x), dim, descending);
    Value *values = t_take_along(x, places, dim);
    if (is_stable)
        return (Sorted){values, places};
    /* A step of its own, since ties leave the values in no doubt but for the sign of a zero. */
    places = t_argsort(t_widen(x), dim, descending);
    places->leeway.has_open_ties = true;
    return (Sorted){t_any_zero(values), places};
}

Value *starts_of_runs(Value *x, int dim) {
    Shape shape = value_shape(x);
    x = t_widen(x);
    Value *differs = t_not(t_eq(x, previous(x, dim, t_number(x, 0))));
    return t_or(differs, t_eqn(t_positions(x->graph, &shape, dim), 0));
}

/* Probes the very places that eager does, so it agrees even where NaN or disorder misleads it. */
Value *insertion_places(Value *boundaries, Value *values, bool is_right) {
    int last = boundaries->rank - 1;
    Shape shape = value_shape(values);
    Size length = boundaries->shape[last];
    Value *start = t_expand(t_const(values->graph, arg_int(0), I64), &shape);
    Value *end = t_size(start, length), *highest = t_size(start, size_offset(length, -1));
    for (Size reach = size_of(1); !size_less(length, reach); reach = size_add(reach, reach)) {
        Value *middle = t_binary(P_SHR, t_add(start, end), t_number(start, 1));
        Value *probe = t_take_along(boundaries, t_min(middle, highest), last);
        Value *is_beyond = is_right ? t_gt(probe, values) : t_ge(probe, values);
        start = t_where(is_beyond, start, t_min(t_addn(middle, 1), end));
        end = t_where(is_beyond, middle, end);
    }
    return start;
}
