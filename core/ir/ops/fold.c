#include "ir/ops/fold.h"

#include <math.h>

static Value *first_of(Value *x, int dim, Size count) {
    return t_narrow(x, dim, size_of(0), count);
}

static Value *all_after(Value *x, int dim, Size count) {
    return t_narrow(x, dim, count, size_sub(x->shape[dim], count));
}

/* Each step doubles the stretch that an element covers. With `keys`, each run of equal ones is
 * scanned by itself. */
static Value *scan_runs(Value *x, Value *keys, Combiner *combine, int dim) {
    Size length = x->shape[dim];
    for (Size gap = size_of(1); size_less(gap, length); gap = size_add(gap, gap)) {
        Size rest = size_sub(length, gap);
        Value *later = all_after(x, dim, gap), *joined = combine(first_of(x, dim, rest), later);
        if (keys) {
            Value *earlier_keys = first_of(keys, dim, rest);
            joined = t_where(t_eq(earlier_keys, all_after(keys, dim, gap)), joined, later);
        }
        x = t_cat((Value *[]){first_of(x, dim, gap), joined}, 2, dim);
    }
    return x;
}

Value *scan_with(Value *x, Combiner *combine, int dim) {
    return scan_runs(x, NULL, combine, dim);
}

Value *identity_of(Prim combine, const Value *like) {
    const DTypeInfo *range = &dtypes[like->dtype];
    if (combine != P_MAX && combine != P_MIN)
        return t_number(like, combine == P_MUL);
    if (dtype_is_integral(like->dtype))
        return t_size(like, size_of(combine == P_MAX ? range->min : range->max));
    return t_number(like, combine == P_MAX ? -INFINITY : INFINITY);
}

/* The sign of a zero in it depends on the order of the factors. */
static bool is_complex_product(const Value *x, Prim combine) {
    return combine == P_MUL && dtype_is_complex(x->dtype);
}

/* Multiplies the two halves of the dim until one element is left. */
static Value *product_by_halves(Value *x, int dim) {
    if (x->shape[dim].value == 0)
        return t_pad(x, dim, size_of(0), size_of(1), t_number(x, 1));
    while (size_less(size_of(1), x->shape[dim])) {
        Size half = size_of(size_fixed(x->shape[dim]) / 2);
        Value *front = first_of(x, dim, half),
              *products = t_mul(front, t_narrow(x, dim, half, half));
        x = t_cat((Value *[]){products, all_after(x, dim, size_add(half, half))}, 2, dim);
    }
    return x;
}

Value *fold_dims(Value *x, Prim combine, DimSet dims) {
    if (!is_complex_product(x, combine))
        return t_reduce(x, combine, dims);
    for (int dim = 0; dim < x->rank; dim++)
        if (dims_have(dims, dim))
            x = product_by_halves(x, dim);
    return t_any_zero(x);
}

Value *fold_along(Value *x, Prim combine, int dim) {
    if (!is_complex_product(x, combine))
        return t_scan(x, combine, dim);
    return t_any_zero(scan_with(x, t_mul, dim));
}

/* Sorting by address brings the factors of each element together. The last of each run then holds
 * their product, and the others are written to spare slots behind the tensor. */
static Value *multiply_into(Value *x, const Indexing *at, Value *source) {
    Size count = shape_count(&at->shape), own = value_count(x), one = size_of(1);
    Value *addresses = t_flatten(t_expand(t_gather(t_addresses(x), at->index), &at->shape));
    Value *order = t_argsort(addresses, 0, false), *keys = t_gather(addresses, &order);
    Value *factors = t_gather(t_flatten(t_expand(source, &at->shape)), &order);
    Value *flat = t_flatten(x), *products = scan_runs(factors, keys, t_mul, 0);
    products = t_any_zero(t_mul(t_gather(flat, &keys), products));
    Value *next_keys = t_pad(all_after(keys, 0, one), 0, size_of(0), one, t_number(keys, -1));
    Value *spares = t_add(t_addresses(keys), t_size(keys, own));
    Value *slots = t_where(t_eq(keys, next_keys), spares, keys);
    Value *room = t_pad(flat, 0, size_of(0), count, t_number(x, 0));
    return t_reshape_as(first_of(t_scatter(room, &slots, products, P_COPY, 0), 0, own), x);
}

static Value *scattered(Value *x, const Indexing *at, Value *source, Prim combine) {
    return t_scatter(x, at->index, source, combine, at->from_picks);
}

/* x, which a target may miss by `scale` times the relative error of one rounding to `dtype`. */
static Value *may_be_off(Value *x, Value *scale, DType dtype) {
    scale = t_where(t_ltn(scale, INFINITY), scale, t_number(scale, 0));
    double ulps = ldexp(0.5, dtypes[F32].precision - dtypes[dtype].precision);
    return t_sub(x, t_sub(t_may_err(scale, ulps), scale));
}

/* May some order of the factors take a partial product out of the normal range of `dtype`? */
static Value *may_leave_range(Value *x, const Indexing *at, Value *source, DType dtype) {
    Value *own = t_abs(x), *factors = t_abs(source);
    Value *highest = scattered(t_maxn(own, 1), at, t_maxn(factors, 1), P_MUL);
    Value *lowest = scattered(t_minn(own, 1), at, t_minn(factors, 1), P_MUL);
    Value *is_tiny = t_and(t_gtn(lowest, 0), t_ltn(lowest, ldexp(1, dtypes[dtype].min_exponent)));
    return t_or(is_tiny, t_gtn(highest, dtypes[dtype].largest));
}

/* Eager may round to f16 or bf16 after each update of an element, and not only after the last. */
static Value *accumulate_halves(Value *x, const Indexing *at, Value *source, Prim combine) {
    DType dtype = x->dtype;
    Shape shape = value_shape(x);
    x = t_widen(x);
    source = t_widen(source);
    Value *total = scattered(x, at, source, combine), *ones = t_expand(t_number(x, 1), &at->shape);
    Value *roundings = scattered(t_expand(t_number(x, -1), &shape), at, ones, P_ADD);
    Value *scale = combine == P_ADD ? scattered(t_abs(x), at, t_abs(source), P_ADD) : t_abs(total);
    Value *is_open = combine == P_ADD ? t_gtn(scale, dtypes[dtype].largest)
                                      : may_leave_range(x, at, source, dtype);
    Value *loose = may_be_off(total, t_mul(roundings, scale), dtype);
    loose = t_open_where(t_and(is_open, t_ltn(t_abs(total), INFINITY)), loose);
    return t_cast(t_where(t_gtn(roundings, 0), loose, total), dtype);
}

Value *fold_into(Value *x, const Indexing *at, Value *source, Prim combine) {
    if (is_complex_product(x, combine))
        return shape_count(&at->shape).value ? multiply_into(x, at, source) : x;
    bool may_collide = shape_count_in(&at->shape, at->from_picks).value > 1;
    if (dtype_is_half(x->dtype) && may_collide && (combine == P_ADD || combine == P_MUL))
        return accumulate_halves(x, at, source, combine);
    return scattered(x, at, source, combine);
}

Value *last_place_where(Value *holds, int dim) {
    Shape shape = value_shape(holds);
    Value *places = t_positions(holds->graph, &shape, dim);
    return t_scan(t_where(holds, places, t_number(places, 0)), P_MAX, dim);
}

Value *ranks_of_true(Value *mask) {
    return t_subn(t_scan(t_cast(mask, I64), P_ADD, 0), 1);
}

Value *previous(Value *x, int dim, Value *before_first) {
    if (x->shape[dim].value == 0)
        return x;
    return t_pad(x, dim, size_of(1), size_of(-1), before_first);
}
