/* basic_ops.c: the primitives, spelt in the few ATen ops that a foreign compiler must have.
 * docs/compilers.md lists them. */
#include "lower/portable.h"

#include "ir/prim.h"

#define CALL(x, name, ...) GRAPH_CALL((x)->graph, name, arg_value(x), __VA_ARGS__)

static Arg sizes_of(Graph *graph, const Shape *shape) {
    return arg_of_sizes(&graph->arena, shape->dim, shape->rank);
}

static Value *with_shape(const char *op, Value *x, const Shape *shape) {
    Shape own = value_shape(x);
    return shape_same(&own, shape) ? x : CALL(x, op, sizes_of(x->graph, shape));
}

static Value *flattened(Value *x) {
    Shape flat = SHAPE(value_count(x));
    return with_shape("reshape", x, &flat);
}

static Value *cast(Value *x, DType dtype) {
    return x->dtype == dtype ? x : CALL(x, "_to_copy", arg_dtype(dtype));
}

static Value *constant(Graph *graph, Arg number, DType dtype) {
    return GRAPH_CALL(graph, "scalar_tensor", number, arg_dtype(dtype));
}

static Value *literal(Graph *graph, Arg written, DType dtype) {
    Number number = number_cast(arg_number(written), dtype);
    if (written.kind == ARG_INT && written.size.expression)
        return constant(graph, written, dtype);
    if (!dtype_is_complex(dtype))
        return constant(graph, arg_of_number(number), dtype);
    Value *re = constant(graph, arg_float(number.re), dtype_part(dtype));
    return CALL(re, "complex", arg_value(constant(graph, arg_float(number.im), re->dtype)));
}

Value *basics_tensor_of(Value *value) {
    return value->is_scalar ? constant(value->graph, arg_value(value), value->dtype) : value;
}

static const char *pointwise_name(Prim prim, DType dtype) {
    static const char *const on_bools[PRIM_COUNT] = {
        [P_ADD] = "logical_or",  [P_MAX] = "logical_or",  [P_OR] = "logical_or",
        [P_MUL] = "logical_and", [P_MIN] = "logical_and", [P_AND] = "logical_and",
        [P_SUB] = "logical_xor", [P_XOR] = "logical_xor", [P_NOT] = "logical_not"};
    static const char *const renamed[PRIM_COUNT] = {[P_MAX] = "maximum",
                                                    [P_MIN] = "minimum",
                                                    [P_NOT] = "bitwise_not",
                                                    [P_AND] = "bitwise_and",
                                                    [P_OR] = "bitwise_or",
                                                    [P_XOR] = "bitwise_xor",
                                                    [P_SHL] = "bitwise_left_shift",
                                                    [P_SHR] = "bitwise_right_shift"};
    return dtype == BOOL && on_bools[prim] ? on_bools[prim]
           : renamed[prim]                 ? renamed[prim]
                                           : prim_short_name(prim);
}

static Value *pointwise(Graph *graph, Prim prim, Value *const *x) {
    const char *name = pointwise_name(prim, x[0]->dtype);
    if (!op_find(name) || prim == P_LDEXP) /* ATen's ldexp is another function */
        graph_unsupported(graph, "its definition needs tg.%s, which only tgdb's own targets have",
                          name);
    if (prim == P_DIV && dtype_is_integral(x[0]->dtype))
        return CALL(x[0], "div.Tensor_mode", arg_value(x[1]), arg_string("trunc"));
    return prim_arity(prim) == 1 ? GRAPH_CALL(graph, name, arg_value(x[0]))
                                 : CALL(x[0], name, arg_value(x[1]));
}

/* `sum + positions * step`, where a NULL sum is zero. */
static Value *add_scaled(Value *sum, Value *positions, Size step) {
    Graph *graph = positions->graph;
    if (!size_same(step, size_of(1)))
        positions = CALL(positions, "mul", arg_value(constant(graph, arg_size(step), I64)));
    return sum ? CALL(sum, "add", arg_value(positions)) : positions;
}

static Shape row_major_strides(const Value *x) {
    Shape shape = value_shape(x);
    DimOrder order = order_row_major();
    return strides_dense(&shape, &order);
}

static Value *flat_places(Value *x, Value *const *indices, const Shape *shape) {
    Shape strides = row_major_strides(x);
    Value *places = x->rank ? NULL : constant(x->graph, arg_int(0), I64);
    for (int dim = 0; dim < x->rank; dim++)
        places = add_scaled(places, indices[dim], strides.dim[dim]);
    return flattened(with_shape("expand", places, shape));
}

static Value *picked(Value *x, Value *places, const Shape *shape) {
    return with_shape("reshape", CALL(flattened(x), "index_select", arg_int(0), arg_value(places)),
                      shape);
}

static Value *view_by_places(const Node *view, Value *x, const Shape *shape) {
    Graph *graph = x->graph;
    Shape strides = row_major_strides(x);
    Size offset = size_of(0);
    for (int from = 0; from < x->rank; from++)
        offset = size_add(offset, size_mul(view->args[2].items[from].size, strides.dim[from]));
    Value *places = constant(graph, arg_size(offset), I64);
    for (int to = 0; to < shape->rank; to++) {
        Size step = size_of(0);
        for (int from = 0; from < x->rank; from++)
            step = size_add(step, size_mul(view_step(view, to, from), strides.dim[from]));
        Shape along = shape_with_ones(shape, dims_below(shape->rank) & ~(1U << to));
        Value *positions = GRAPH_CALL(graph, "arange", arg_size(shape->dim[to]), arg_dtype(I64));
        places = add_scaled(places, with_shape("reshape", positions, &along), step);
    }
    return picked(x, flattened(places), shape);
}

enum { NO_DIM = -1 };

/* Finds the one dim of the result that walks each of the operand's. False if it is not so simple.
 */
static bool find_walkers(const Node *view, const Shape *shape, int rank, int *walkers) {
    DimSet walking = 0;
    for (int from = 0; from < rank; from++) {
        walkers[from] = NO_DIM;
        for (int to = 0; to < shape->rank; to++) {
            Size step = view_step(view, to, from);
            if (size_same(step, size_of(0)) || size_same(shape->dim[to], size_of(1)))
                continue;
            if (walkers[from] != NO_DIM || dims_have(walking, to) || step.value <= 0)
                return false;
            walkers[from] = to;
            walking |= 1U << to;
        }
    }
    return true;
}

static Value *sliced(Value *x, int dim, Size start, Size length, Size step) {
    if (size_same(length, x->shape[dim]))
        return x;
    Size end = size_offset(size_add(start, size_mul(size_offset(length, -1), step)), 1);
    return CALL(x, "slice", arg_int(dim), arg_size(start), arg_size(end), arg_size(step));
}

static Value *in_order_of_walkers(Value *x, const int *walkers) {
    Shape order = {0};
    bool is_moved = false;
    for (int to = NO_DIM, last = NO_DIM; to < MAX_RANK; to++) {
        for (int from = 0; from < x->rank; from++) {
            if (walkers[from] != to)
                continue;
            order.dim[order.rank++] = size_of(from);
            is_moved |= from < last;
            last = to == NO_DIM ? NO_DIM : from;
        }
    }
    return is_moved ? CALL(x, "permute", sizes_of(x->graph, &order)) : x;
}

static Value *viewed(const Node *view, Value *x, const Shape *shape) {
    int walkers[MAX_RANK];
    if (!find_walkers(view, shape, x->rank, walkers))
        return view_by_places(view, x, shape);
    Shape walked = shape_with_ones(shape, dims_below(shape->rank));
    for (int from = 0; from < x->rank; from++) {
        int to = walkers[from];
        if (to != NO_DIM)
            walked.dim[to] = shape->dim[to];
        x = sliced(x, from, view->args[2].items[from].size,
                   to == NO_DIM ? size_of(1) : shape->dim[to],
                   to == NO_DIM ? size_of(1) : view_step(view, to, from));
    }
    return with_shape("reshape", in_order_of_walkers(x, walkers), &walked);
}

static Value *scattered(const Node *node, Value *const *x, const Shape *shape) {
    static const char *const reducers[PRIM_COUNT] = {
        [P_ADD] = "sum", [P_MUL] = "prod", [P_MAX] = "amax", [P_MIN] = "amin"};
    Shape space = node_index_shape(node);
    if (shape_count(&space).value == 0)
        return x[0];
    Arg places = arg_value(flat_places(x[0], x + 1, &space));
    Arg source = arg_value(flattened(with_shape("expand", x[node->operands.count - 1], &space)));
    const char *reducer = reducers[node_combiner(node)];
    Value *flat = flattened(x[0]);
    flat = reducer ? CALL(flat, "scatter_reduce", arg_int(0), places, source, arg_string(reducer))
                   : CALL(flat, "scatter", arg_int(0), places, source);
    return with_shape("reshape", flat, shape);
}

static Value *without_bools(Value *x) {
    return x->dtype == BOOL ? cast(x, I64) : x;
}

static Value *reduced(const Node *node, Value *x) {
    Prim combiner = node_combiner(node);
    Arg dims = node->args[2], keeps = arg_bool(true), dtype = arg_dtype(x->dtype);
    if (dims.count == 0)
        return x;
    if (combiner == P_ADD)
        return CALL(x, "sum.dim_IntList", dims, keeps, dtype);
    if (combiner != P_MUL)
        return CALL(x, combiner == P_MAX ? "amax" : "amin", dims, keeps);
    for (int i = 0; i < dims.count; i++)
        x = CALL(x, "prod.dim_int", dims.items[i], keeps, dtype);
    return x;
}

static Value *scanned(const Node *node, Value *x) {
    Prim combiner = node_combiner(node);
    if (combiner == P_MAX || combiner == P_MIN)
        return CALL(x, combiner == P_MAX ? "cummax" : "cummin", node->args[2]);
    return CALL(x, combiner == P_ADD ? "cumsum" : "cumprod", node->args[2], arg_dtype(x->dtype));
}

/* The result may still lack a broadcast, and its dtype. */
static Value *spell(Graph *graph, const Node *node, Value *const *x, const Shape *shape) {
    const Arg *args = node->args;
    DType dtype = node_result(node)->dtype;
    switch (node_prim(node)) {
    case P_CAST:
    case P_CHECK:
    case P_COPY:
    case P_ITEM:
        return x[0];
    case P_WHERE:
        return CALL(x[0], "where", arg_value(x[1]), arg_value(x[2]));
    case P_COMPLEX:
        return CALL(x[0], "complex", arg_value(x[1]));
    case P_PART:
        return GRAPH_CALL(graph, args[1].flag ? "imag" : "real", arg_value(x[0]));
    case P_CONST:
        return literal(graph, args[0], dtype);
    case P_IOTA:
        return GRAPH_CALL(graph, "arange", args[0], arg_dtype(I64));
    case P_VIEW:
        return viewed(node, x[0], shape);
    case P_RESHAPE:
        return with_shape("reshape", x[0], shape);
    case P_CAT:
        return GRAPH_CALL(graph, "cat", arg_of_values(&graph->arena, x, node->operands.count),
                          args[1]);
    case P_GATHER:
        return picked(x[0], flat_places(x[0], x + 1, shape), shape);
    case P_SCATTER:
        return scattered(node, x, shape);
    case P_REDUCE:
        return reduced(node, without_bools(x[0]));
    case P_ARGMAX:
        return CALL(without_bools(x[0]), "argmax", args[1], arg_bool(true));
    case P_SCAN:
        return scanned(node, without_bools(x[0]));
    case P_ARGSORT:
        return CALL(without_bools(x[0]), "argsort", args[2], args[1]);
    case P_MATMUL:
        return CALL(cast(x[0], dtype), "matmul", arg_value(cast(x[1], dtype)));
    default:
        return pointwise(graph, node_prim(node), x);
    }
}

Value *basics_spell(Graph *graph, const Node *node, Value *const *operands) {
    const Value *result = node_result(node);
    Shape shape = value_shape(result);
    if (value_count(result).value == 0)
        return GRAPH_CALL(graph, "full", sizes_of(graph, &shape), arg_int(0),
                          arg_dtype(result->dtype));
    Value *spelt = cast(spell(graph, node, operands, &shape), result->dtype);
    return value_same_type(spelt, result) ? spelt : with_shape("expand", spelt, &shape);
}
