/* build.c: the words of build.h that compute. Views are in build_view.c. */
#include "ir/build.h"

Value *t_prim(Graph *graph, Prim prim, const Arg *args) {
    size_t count = (size_t)op_of_prim(prim)->params.count;
    return prim_add(graph, prim, arena_copy(&graph->arena, args, count, sizeof *args));
}

Value *t_const(Graph *graph, Arg number, DType dtype) {
    return T_PRIM(graph, P_CONST, number, arg_dtype(dtype));
}

Value *t_number(const Value *like, double number) {
    Arg literal = dtype_is_integral(like->dtype)
                      ? arg_of_number(number_cast(number_float(number), I64))
                      : arg_float(number);
    return t_const(like->graph, literal, like->dtype);
}

Value *t_size(const Value *like, Size size) {
    return t_const(like->graph, arg_size(size), like->dtype);
}

Value *t_iota(Graph *graph, Size length) {
    return T_PRIM(graph, P_IOTA, arg_size(length));
}

Value *t_positions(Graph *graph, const Shape *shape, int dim) {
    Value *positions = t_iota(graph, shape->dim[dim]);
    ViewMap map = {0};
    for (int to = dim; to < shape->rank; to++)
        view_add_dim(graph, &map, to == dim ? shape->dim[dim] : size_of(1), to == dim ? 0 : -1,
                     size_of(1));
    return t_view(positions, &map);
}

bool t_known_size(const Value *x, Size *size) {
    const Node *node = x->node;
    if (x->has_size || x->dtype != I64 || x->rank > 0) {
        *size = x->size;
        return x->has_size;
    }
    if (node_prim(node) == P_ITEM)
        return t_known_size(node->operands.items[0], size);
    if (node_prim(node) == P_CONST && node->args[0].kind == ARG_INT) {
        *size = node->args[0].size;
        return true;
    }
    return false;
}

Value *t_unary(Prim prim, Value *x) {
    if (dtype_is_complex(x->dtype))
        return complex_unary(prim, x);
    return T_PRIM(x->graph, prim, arg_value(x));
}

Value *t_binary(Prim prim, Value *a, Value *b) {
    if (dtype_is_complex(a->dtype))
        return complex_binary(prim, a, b);
    return T_PRIM(a->graph, prim, arg_value(a), arg_value(b));
}

static Value *cast_from_complex(Value *x, DType dtype) {
    if (dtype_is_complex(dtype))
        return t_complex(t_cast(t_real(x), dtype_part(dtype)),
                         t_cast(t_imag(x), dtype_part(dtype)));
    if (dtype == BOOL)
        return t_or(t_cast(t_real(x), BOOL), t_cast(t_imag(x), BOOL));
    return t_cast(t_real(x), dtype);
}

Value *t_cast(Value *x, DType dtype) {
    if (x->dtype == dtype)
        return x;
    if (dtype_is_complex(x->dtype))
        return cast_from_complex(x, dtype);
    if (dtype_is_complex(dtype)) {
        Value *re = t_cast(x, dtype_part(dtype));
        return t_complex(re, t_number(re, 0));
    }
    graph_require(x->graph, !dtype_has(dtype, PACKED) && !dtype_has(x->dtype, PACKED),
                  "cannot convert %s to %s; see its bits with view(dtype)", dtype_name(x->dtype),
                  dtype_name(dtype));
    if (x->dtype == F64 && dtype_is_half(dtype)) /* a compiler that skips one skips both */
        x = t_may_err(t_cast(x, F32), 1);
    if ((dtype_is_narrow_float(dtype) || dtype_is_narrow_float(x->dtype)) && dtype != F32)
        x = t_cast(x, F32); /* as PyTorch does, so from f64 it rounds twice */
    return T_PRIM(x->graph, P_CAST, arg_value(x), arg_dtype(dtype));
}

Value *t_widen(Value *x) {
    return t_cast(x, dtype_arithmetic(x->dtype));
}

Value *t_may_round(Value *x, DType dtype) {
    if (dtype_is_half(dtype))
        x->root->leeway = (Leeway){.roundings = 1, .dtype = dtype}; /* a view is no step */
    return x;
}

static Value *with_leeway(Value *x, Leeway leeway) {
    Value *step = t_copy(x);
    step->leeway = leeway;
    return step;
}

Value *t_may_err(Value *x, double ulps) {
    return with_leeway(x, (Leeway){.ulps = ulps});
}

Value *t_any_zero(Value *x) {
    return dtype_is_integral(x->dtype) ? x : with_leeway(x, (Leeway){.has_open_zero_sign = true});
}

Value *t_open_where(Value *condition, Value *x) {
    return t_where(condition, with_leeway(x, (Leeway){.is_open = true}), x);
}

Value *t_where(Value *condition, Value *a, Value *b) {
    return T_PRIM(a->graph, P_WHERE, arg_value(condition), arg_value(a), arg_value(b));
}

Value *t_check(Value *x, Value *holds, const char *otherwise) {
    return T_PRIM(x->graph, P_CHECK, arg_value(x), arg_value(holds), arg_string(otherwise));
}

Value *t_is_nan(Value *x) {
    if (dtype_is_complex(x->dtype))
        return t_or(t_is_nan(t_real(x)), t_is_nan(t_imag(x)));
    return dtype_is_float(x->dtype) ? t_unary(P_ISNAN, t_widen(x)) : t_lt(x, x);
}

Value *t_complex(Value *re, Value *im) {
    return T_PRIM(re->graph, P_COMPLEX, arg_value(re), arg_value(im));
}

Value *t_real(Value *x) {
    return T_PRIM(x->graph, P_PART, arg_value(x), arg_bool(false));
}

Value *t_imag(Value *x) {
    return T_PRIM(x->graph, P_PART, arg_value(x), arg_bool(true));
}

/* Many parts are joined in groups, since a CUDA kernel takes at most 32,764 bytes of arguments. */
Value *t_cat(Value *const *parts, int count, int dim) {
    enum { GROUP = 128 };
    Graph *graph = parts[0]->graph;
    if (count > GROUP) {
        VEC(Value *) groups = {0};
        for (int at = 0; at < count; at += GROUP)
            VEC_PUSH(&graph->arena, groups,
                     t_cat(parts + at, count - at < GROUP ? count - at : GROUP, dim));
        return t_cat(groups.items, groups.count, dim);
    }
    return T_PRIM(graph, P_CAT, arg_of_values(&graph->arena, parts, count), arg_int(dim));
}

static Value *filling(const Value *x, int dim, Size length, Value *fill) {
    Shape shape = value_shape(x);
    shape.dim[dim] = length;
    return t_expand(fill, &shape);
}

Value *t_pad(Value *x, int dim, Size before, Size after, Value *fill) {
    Size zero = size_of(0), start = size_is_negative(before) ? size_sub(zero, before) : zero;
    Size end = size_is_negative(after) ? size_add(x->shape[dim], after) : x->shape[dim];
    Value *parts[3];
    int count = 0;
    if (size_less(zero, before))
        parts[count++] = filling(x, dim, before, fill);
    parts[count++] = t_narrow(x, dim, start, size_sub(end, start));
    if (size_less(zero, after))
        parts[count++] = filling(x, dim, after, fill);
    return count == 1 ? parts[0] : t_cat(parts, count, dim);
}

Value *t_addresses(const Value *x) {
    return t_reshape_as(t_iota(x->graph, value_count(x)), x);
}

Value *t_take_along(Value *x, Value *index, int dim) {
    Shape shape = value_shape(index);
    Value *indices[MAX_RANK];
    for (int other = 0; other < x->rank; other++)
        indices[other] = other == dim ? index : t_positions(x->graph, &shape, other);
    return t_gather(x, indices);
}

Value *t_gather(Value *x, Value *const *indices) {
    Arg list = arg_of_values(&x->graph->arena, indices, x->rank);
    return T_PRIM(x->graph, P_GATHER, arg_value(x), list);
}

static Arg dims_list(Graph *graph, DimSet dims) {
    Shape list = {0};
    for (int dim = 0; dim < MAX_RANK; dim++)
        if (dims_have(dims, dim))
            list.dim[list.rank++] = size_of(dim);
    return arg_of_sizes(&graph->arena, list.dim, list.rank);
}

Value *t_scatter(Value *x, Value *const *indices, Value *source, Prim combine, DimSet colliding) {
    if (combine == P_ADD && dtype_is_complex(x->dtype))
        return t_complex(t_scatter(t_real(x), indices, t_real(source), combine, colliding),
                         t_scatter(t_imag(x), indices, t_imag(source), combine, colliding));
    if (combine != P_COPY && dtype_is_narrow_float(x->dtype))
        return t_cast(t_scatter(t_widen(x), indices, t_widen(source), combine, colliding),
                      x->dtype);
    Graph *graph = x->graph;
    return T_PRIM(graph, P_SCATTER, arg_value(x), arg_of_values(&graph->arena, indices, x->rank),
                  arg_value(source), arg_string(prim_short_name(combine)),
                  dims_list(graph, colliding));
}

Value *t_reduce(Value *x, Prim combine, DimSet dims) {
    if (combine == P_ADD && dtype_is_complex(x->dtype))
        return t_complex(t_reduce(t_real(x), combine, dims), t_reduce(t_imag(x), combine, dims));
    return T_PRIM(x->graph, P_REDUCE, arg_value(x), arg_string(prim_short_name(combine)),
                  dims_list(x->graph, dims & dims_below(x->rank)));
}

Value *t_sum_away(Value *x, DimSet dims) {
    return t_squeeze(t_reduce(x, P_ADD, dims), dims);
}

Value *t_mean(Value *x, DimSet dims) {
    if (dtype_is_complex(x->dtype))
        return t_complex(t_mean(t_real(x), dims), t_mean(t_imag(x), dims));
    return t_div(t_reduce(x, P_ADD, dims), t_size(x, value_count_in(x, dims)));
}

Value *t_argmax(Value *x, int dim) {
    return T_PRIM(x->graph, P_ARGMAX, arg_value(x), arg_int(dim));
}

Value *t_scan(Value *x, Prim combine, int dim) {
    if (combine == P_ADD && dtype_is_complex(x->dtype))
        return t_complex(t_scan(t_real(x), combine, dim), t_scan(t_imag(x), combine, dim));
    return T_PRIM(x->graph, P_SCAN, arg_value(x), arg_string(prim_short_name(combine)),
                  arg_int(dim));
}

Value *t_argsort(Value *x, int dim, bool descending) {
    return T_PRIM(x->graph, P_ARGSORT, arg_value(x), arg_bool(descending), arg_int(dim));
}

Value *t_matmul(Value *a, Value *b) {
    if (dtype_is_minifloat(a->dtype) && a->dtype == b->dtype)
        return t_matmul(t_widen(a), t_widen(b));
    if (!dtype_is_complex(a->dtype) || a->dtype != b->dtype)
        return T_PRIM(a->graph, P_MATMUL, arg_value(a), arg_value(b));
    Value *ar = t_real(a), *ai = t_imag(a), *br = t_real(b), *bi = t_imag(b);
    Value *re = t_sub(t_matmul(ar, br), t_matmul(ai, bi));
    return t_complex(re, t_add(t_matmul(ar, bi), t_matmul(ai, br)));
}
