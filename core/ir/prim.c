#include "ir/prim.h"

#include <inttypes.h>
#include <string.h>

typedef Value *TypeRule(Graph *g, Node *node);

static const struct {
    int arity;
    Domain domain;
} arithmetic[] = {
#define POINTWISE(id, name, arity, domain, ...) [P_##id] = {arity, domain},
#include "ir/pointwise.def"
#undef POINTWISE
};

int prim_arity(Prim prim) {
    return arithmetic[prim].arity;
}

const char *prim_short_name(Prim prim) {
    return op_of_prim(prim)->name + strlen("tg.");
}

static Value *operand(const Node *node, int index) {
    return node->operands.items[index];
}

static Shape broadcast_from(const Node *node, int first) {
    Shape shape = {0};
    for (int i = first; i < node->operands.count; i++) {
        Graph *g = operand(node, i)->graph;
        Shape next = value_shape(operand(node, i));
        graph_require(g, shape_broadcast(&shape, &next, &shape),
                      "the shapes %s and %s do not broadcast", shape_text(g, &shape),
                      shape_text(g, &next));
    }
    return shape;
}

static Value *add_elementwise(Graph *g, Node *node, DType dtype) {
    Shape shape = broadcast_from(node, 0);
    return node_add_fresh(g, node, dtype, &shape, NULL);
}

static void require_same_dtype(const Value *a, const Value *b) {
    graph_require(a->graph, a->dtype == b->dtype, "needs operands of one dtype, got %s and %s",
                  dtype_name(a->dtype), dtype_name(b->dtype));
}

static void require_domain(const Value *x, Domain domain) {
    bool is_float = x->dtype == F32 || x->dtype == F64;
    bool is_integer = dtype_is_integral(x->dtype) && !dtype_has(x->dtype, PACKED);
    if (dtype_is_complex(x->dtype))
        graph_unsupported(x->graph, "tgdb lacks this op for %s", dtype_name(x->dtype));
    graph_require(x->graph,
                  domain & (is_float     ? FLOATS
                            : is_integer ? INTS
                                         : 0),
                  "is not defined for %s", dtype_name(x->dtype));
}

static Value *type_arithmetic(Graph *g, Node *node) {
    Prim prim = node_prim(node);
    require_same_dtype(operand(node, 0), VEC_LAST(node->operands));
    if (prim != P_EQ || !dtype_has(operand(node, 0)->dtype, PACKED))
        require_domain(operand(node, 0), arithmetic[prim].domain);
    return add_elementwise(g, node, prim_gives_truth(prim) ? BOOL : operand(node, 0)->dtype);
}

static Value *type_cast(Graph *g, Node *node) {
    DType to = node->args[1].dtype;
    graph_require(g, !dtype_is_complex(to) && !dtype_is_complex(operand(node, 0)->dtype),
                  "converts only between real dtypes");
    return add_elementwise(g, node, to);
}

static void require_condition(const Value *x) {
    graph_require(x->graph, x->dtype == BOOL, "needs a bool condition, got %s",
                  dtype_name(x->dtype));
}

static Value *type_where(Graph *g, Node *node) {
    require_condition(operand(node, 0));
    require_same_dtype(operand(node, 1), operand(node, 2));
    return add_elementwise(g, node, operand(node, 1)->dtype);
}

static Value *type_check(Graph *g, Node *node) {
    require_condition(operand(node, 1));
    return add_elementwise(g, node, operand(node, 0)->dtype);
}

static Value *type_complex(Graph *g, Node *node) {
    require_same_dtype(operand(node, 0), operand(node, 1));
    require_domain(operand(node, 0), FLOATS);
    return add_elementwise(g, node, dtype_complex_of(operand(node, 0)->dtype));
}

static Value *type_part(Graph *g, Node *node) {
    graph_require(g, dtype_is_complex(operand(node, 0)->dtype), "needs a complex operand");
    return add_elementwise(g, node, dtype_part(operand(node, 0)->dtype));
}

static Value *type_copy(Graph *g, Node *node) {
    return add_elementwise(g, node, operand(node, 0)->dtype);
}

static Value *type_const(Graph *g, Node *node) {
    graph_require(g, arg_is_number(node->args[0]), "needs a number");
    return node_add_fresh(g, node, node->args[1].dtype, &(Shape){0}, NULL);
}

static Value *type_iota(Graph *g, Node *node) {
    Shape shape = SHAPE(node->args[0].size);
    return node_add_fresh(g, node, I64, &shape, NULL);
}

static Shape shape_argument(Graph *g, Arg list) {
    graph_require(g, list.count <= MAX_RANK, "a tensor has at most %d dimensions", MAX_RANK);
    Shape shape = {.rank = list.count};
    for (int dim = 0; dim < list.count; dim++)
        shape.dim[dim] = list.items[dim].size;
    return shape;
}

Size view_step(const Node *view, int to, int from) {
    return view->args[3].items[to * operand(view, 0)->rank + from].size;
}

static void require_view_inside(Graph *g, const Node *node, const Shape *shape, int from) {
    Size first = size_of(node->args[2].items[from].size.value), last = first;
    for (int to = 0; to < shape->rank; to++) {
        Size reach =
            size_mul(size_of(view_step(node, to, from).value), size_of(shape->dim[to].value - 1));
        *(reach.value < 0 ? &first : &last) = size_add(reach.value < 0 ? first : last, reach);
    }
    int64_t size = operand(node, 0)->shape[from].value;
    graph_require(g, first.value >= 0 && last.value < size,
                  "the view reaches index %" PRId64 " of only %" PRId64 " elements",
                  first.value < 0 ? first.value : last.value, size);
}

static Value *type_view(Graph *g, Node *node) {
    Value *x = operand(node, 0);
    Shape shape = shape_argument(g, node->args[1]), strides = {.rank = shape.rank};
    graph_require(g, node->args[2].count == x->rank && node->args[3].count == x->rank * shape.rank,
                  "needs a start for each dim of x, and as many steps for each dim of the result");
    Size offset = x->offset;
    for (int from = 0; from < x->rank; from++) {
        if (shape_count(&shape).value > 0)
            require_view_inside(g, node, &shape, from);
        offset = size_add(offset, size_mul(node->args[2].items[from].size, x->strides[from]));
        for (int to = 0; to < shape.rank; to++)
            strides.dim[to] =
                size_add(strides.dim[to], size_mul(view_step(node, to, from), x->strides[from]));
    }
    return node_add_view(node, x, &shape, strides.dim, offset);
}

static Value *type_reshape(Graph *g, Node *node) {
    Value *x = operand(node, 0);
    Shape from = value_shape(x), to = shape_argument(g, node->args[1]), strides;
    bool is_valid = shape_count(&to).value == shape_count(&from).value;
    for (int dim = 0; dim < to.rank; dim++)
        is_valid &= to.dim[dim].value >= 0;
    graph_require(g, is_valid, "the shape %s does not hold the %" PRId64 " elements of %s",
                  shape_text(g, &to), shape_count(&from).value, value_type_text(x));
    if (strides_for_view(&from, x->strides, &to, &strides))
        return node_add_view(node, x, &to, strides.dim, x->offset);
    return node_add_fresh(g, node, x->dtype, &to, NULL);
}

static Value *type_item(Graph *g, Node *node) {
    Value *x = operand(node, 0);
    graph_require(g, x->rank == 0 && x->dtype == dtype_of_scalar(dtype_kind(x->dtype)),
                  "needs a bool, i64, f64 or c128 of rank 0");
    Value *scalar = node_add_view(node, x, &(Shape){0}, NULL, x->offset);
    scalar->is_scalar = true;
    return scalar;
}

static DimSet dims_argument(Graph *g, Arg dims, int rank) {
    DimSet set = 0;
    for (int i = 0; i < (dims.kind == ARG_LIST ? dims.count : 1); i++) {
        int64_t dim = (dims.kind == ARG_LIST ? dims.items[i] : dims).size.value;
        graph_require(g, dim >= 0 && dim < rank, "there is no dim %" PRId64 " in rank %d", dim,
                      rank);
        set |= 1U << dim;
    }
    return set;
}

Shape node_index_shape(const Node *node) {
    return broadcast_from(node, 1);
}

DimSet node_dims(const Node *node) {
    const Value *x = operand(node, 0);
    int rank = node_prim(node) == P_SCATTER ? node_index_shape(node).rank : x->rank;
    return dims_argument(x->graph, node->args[node->op->params.count - 1], rank);
}

Prim node_combiner(const Node *node) {
    static const Prim combiners[] = {P_ADD, P_MUL, P_MAX, P_MIN};
    const char *name = node->args[node->op->params.count - 2].string;
    for (int i = 0; i < COUNT_OF(combiners); i++)
        if (str_equal(name, prim_short_name(combiners[i])))
            return combiners[i];
    graph_require(operand(node, 0)->graph, str_equal(name, "copy") && node_prim(node) == P_SCATTER,
                  "cannot combine with \"%s\"", name);
    return P_COPY;
}

static Value *type_cat(Graph *g, Node *node) {
    graph_require(g, node->operands.count > 0, "needs at least one tensor");
    const Value *first = operand(node, 0);
    DimSet along = node_dims(node);
    Shape shape = value_shape(first), others = shape_without(&shape, along);
    Size *length = &shape.dim[node->args[1].size.value];
    for (int i = 1; i < node->operands.count; i++) {
        const Value *next = operand(node, i);
        Shape own = value_shape(next), rest = shape_without(&own, along);
        graph_require(g, own.rank == shape.rank && shape_equal(&rest, &others),
                      "%s and %s differ in a dim that is not the joined one",
                      value_type_text(first), value_type_text(next));
        require_same_dtype(first, next);
        *length = size_add(*length, own.dim[node->args[1].size.value]);
    }
    return node_add_fresh(g, node, first->dtype, &shape, NULL);
}

static void require_indices(Graph *g, const Node *node) {
    const Value *x = operand(node, 0);
    Shape shape = node_index_shape(node);
    graph_require(g, node->args[1].count == x->rank, "needs an index tensor for each dim");
    for (int dim = 0; dim < x->rank; dim++)
        graph_require(g, operand(node, 1 + dim)->dtype == I64, "needs i64 indices");
    graph_require(g, value_count(x).value > 0 || shape_count(&shape).value == 0,
                  "cannot index into the empty %s", value_type_text(x));
}

static Value *type_gather(Graph *g, Node *node) {
    require_indices(g, node);
    Shape shape = node_index_shape(node);
    return node_add_fresh(g, node, operand(node, 0)->dtype, &shape, NULL);
}

static Value *add_like_operand(Graph *g, Node *node, DType dtype, DimSet collapsed) {
    Shape shape = value_shape(operand(node, 0)), kept = shape_with_ones(&shape, collapsed);
    return node_add_fresh(g, node, dtype, &kept, NULL);
}

static Value *type_scatter(Graph *g, Node *node) {
    require_indices(g, node);
    require_same_dtype(operand(node, 0), VEC_LAST(node->operands));
    node_dims(node);
    if (node_combiner(node) != P_COPY)
        require_domain(operand(node, 0), REALS);
    return add_like_operand(g, node, operand(node, 0)->dtype, 0);
}

static void require_candidates(Graph *g, const Node *node) {
    Shape shape = value_shape(operand(node, 0));
    graph_require(g, shape_count_in(&shape, node_dims(node)).value > 0,
                  "an empty dim has no largest or smallest element");
}

static Value *type_reduce(Graph *g, Node *node) {
    require_domain(operand(node, 0), REALS);
    if (node_combiner(node) == P_MAX || node_combiner(node) == P_MIN)
        require_candidates(g, node);
    return add_like_operand(g, node, operand(node, 0)->dtype, node_dims(node));
}

static Value *type_argmax(Graph *g, Node *node) {
    require_domain(operand(node, 0), REALS);
    require_candidates(g, node);
    return add_like_operand(g, node, I64, node_dims(node));
}

static Value *type_scan(Graph *g, Node *node) {
    require_domain(operand(node, 0), REALS);
    node_combiner(node);
    node_dims(node);
    return add_like_operand(g, node, operand(node, 0)->dtype, 0);
}

static Value *type_argsort(Graph *g, Node *node) {
    require_domain(operand(node, 0), REALS);
    node_dims(node);
    return add_like_operand(g, node, I64, 0);
}

static Value *type_matmul(Graph *g, Node *node) {
    const Value *a = operand(node, 0), *b = operand(node, 1);
    require_same_dtype(a, b);
    graph_require(g, a->rank >= 2 && a->rank == b->rank && a->rank < MAX_RANK,
                  "needs two matrices or two batches of them, got %s and %s", value_type_text(a),
                  value_type_text(b));
    if (!dtype_is_half(a->dtype))
        require_domain(a, REALS);
    int rows = a->rank - 2, columns = a->rank - 1;
    Shape shape = value_shape(a);
    for (int dim = 0; dim < rows; dim++)
        graph_require(g, a->shape[dim].value == b->shape[dim].value,
                      "the batch sizes of %s and %s differ", value_type_text(a),
                      value_type_text(b));
    graph_require(g, a->shape[columns].value == b->shape[rows].value,
                  "the inner sizes of %s and %s differ", value_type_text(a), value_type_text(b));
    shape.dim[columns] = b->shape[columns];
    return node_add_fresh(g, node, dtype_arithmetic(a->dtype), &shape, NULL);
}

#define OPERANDS_1 "(Operand a)"
#define OPERANDS_2 "(Operand a, Operand b)"

static const struct {
    const char *signature;
    TypeRule *type;
} prims[PRIM_COUNT] = {
#define POINTWISE(id, name, arity, ...) [P_##id] = {"tg." name OPERANDS_##arity, type_arithmetic},
#include "ir/pointwise.def"
#undef POINTWISE
    [P_CAST] = {"tg.cast(Operand x, DType dtype)", type_cast},
    [P_WHERE] = {"tg.where(Operand condition, Operand a, Operand b)", type_where},
    [P_CHECK] = {"tg.check(Operand x, Operand holds, str otherwise)", type_check},
    [P_COMPLEX] = {"tg.complex(Operand re, Operand im)", type_complex},
    [P_PART] = {"tg.part(Operand x, bool imaginary)", type_part},
    [P_COPY] = {"tg.copy(Operand x)", type_copy},
    [P_CONST] = {"tg.const(Scalar number, DType dtype)", type_const},
    [P_IOTA] = {"tg.iota(int length)", type_iota},
    [P_VIEW] = {"tg.view(Operand x, int[] shape, int[] start, int[] steps)", type_view},
    [P_RESHAPE] = {"tg.reshape(Operand x, int[] shape)", type_reshape},
    [P_ITEM] = {"tg.item(Operand x)", type_item},
    [P_CAT] = {"tg.cat(Tensor[] tensors, int dim)", type_cat},
    [P_GATHER] = {"tg.gather(Operand x, Operand[] indices)", type_gather},
    [P_SCATTER] = {"tg.scatter(Operand x, Operand[] indices, Operand source, str combine, "
                   "int[] colliding)",
                   type_scatter},
    [P_REDUCE] = {"tg.reduce(Operand x, str combine, int[] dims)", type_reduce},
    [P_ARGMAX] = {"tg.argmax(Tensor x, int dim)", type_argmax},
    [P_SCAN] = {"tg.scan(Tensor x, str combine, int dim)", type_scan},
    [P_ARGSORT] = {"tg.argsort(Tensor x, bool descending, int dim)", type_argsort},
    [P_MATMUL] = {"tg.matmul(Tensor a, Tensor b)", type_matmul},
    [P_INPUT] = {"input(Tensor? storage)", NULL},
};

const char *prim_signature(Prim prim) {
    return prims[prim].signature;
}

static void require_values(Graph *g, Arg arg) {
    graph_require(g, !arg_is_number(arg), "a primitive takes values; make one with tg.const");
    for (int i = 0; arg.kind == ARG_LIST && i < arg.count; i++)
        require_values(g, arg.items[i]);
}

Value *prim_add(Graph *graph, Prim prim, const Arg *args) {
    const Op *op = op_of_prim(prim);
    for (int i = 0; i < op->params.count; i++)
        if (op->params.items[i].type == TYPE_OPERAND)
            require_values(graph, args[i]);
    return prims[prim].type(graph, graph_append(graph, op, args));
}
