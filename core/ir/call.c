#include "ir/call.h"

#include "ir/control.h"
#include "ir/define.h"

typedef struct Expansion {
    const Op *op;
    const Arg *args;
    FoundSizes *found;
    ValueList results;
} Expansion;

/* Stands for the whole storage, so that the definition can reach all of it. */
static Value *add_storage_placeholder(Graph *body, Value *outer) {
    Shape flat = SHAPE(value_count(outer->root)), shape = value_shape(outer);
    Node *node = graph_append(body, op_of_prim(P_INPUT), ARENA_NEW(&body->arena, Arg, 1));
    Value *storage = node_add_fresh(body, node, outer->dtype, &flat, NULL);
    storage->stands_for = outer;
    return t_strided(storage, &shape, outer->strides, outer->offset);
}

static Value *add_placeholder(Value *outer, void *context) {
    Graph *body = context;
    Node *node = graph_append(body, op_of_prim(P_INPUT), ARENA_NEW(&body->arena, Arg, 1));
    Value *inner = ARENA_NEW(&body->arena, Value, 1);
    *inner = *outer;
    inner->graph = body;
    inner->node = node;
    inner->id = body->values.count;
    inner->root = inner;
    inner->stands_for = outer;
    VEC_PUSH(&body->arena, body->values, inner);
    VEC_PUSH(&body->arena, node->results, inner);
    return inner;
}

static void expand_in(Graph *body, void *context) {
    Expansion *e = context;
    Arg args[MAX_PARAMS];
    for (int i = 0; i < e->op->params.count; i++) {
        if (i == 0 && e->op->flags & OP_READS_STORAGE)
            args[i] = arg_value(add_storage_placeholder(body, e->args[i].value));
        else
            args[i] = arg_copy(&body->arena, e->args[i], add_placeholder, body);
    }
    e->results = define_op(body, e->op, args, e->found);
}

static bool expand(Graph *outer, Expansion *e, Body *body, Diag *d) {
    body->graph = graph_new();
    body->graph->outer = outer;
    body->graph->oracle = outer->oracle;
    body->graph->is_lowered = outer->is_lowered;
    if (graph_try(body->graph, expand_in, e, d)) {
        body->results = e->results;
        return true;
    }
    graph_release(body->graph);
    return diag_prefix(d, "%s: ", e->op->name);
}

static FoundSizes sizes_found_by(const Node *node) {
    int count = node->found_sizes.count;
    return (FoundSizes){.sizes = {node->found_sizes.items, count, count}};
}

bool node_expand(const Node *node, Body *body, Diag *d) {
    FoundSizes found = sizes_found_by(node);
    Expansion e = {.op = node->op, .args = node->args, .found = &found};
    return expand(node_result(node)->graph, &e, body, d);
}

ValueList graph_inline(Graph *graph, const Node *like, const Arg *args) {
    FoundSizes found = sizes_found_by(like);
    return define_op(graph, like->op, args, &found);
}

static DimOrder elementwise_order(const Node *node, const Shape *shape) {
    Layout layouts[MAX_PARAMS];
    int64_t sizes[MAX_RANK];
    int count = 0;
    bool are_row_major = true;
    shape_values(shape, sizes);
    VEC_EACH(operand, node->operands) {
        Layout layout = value_layout(*operand);
        are_row_major &= layout_is_row_major(&layout);
        if (count < MAX_PARAMS && layout.rank <= shape->rank)
            layouts[count++] = layout_broadcast(&layout, shape->rank, sizes);
    }
    return are_row_major ? order_row_major() : order_following(shape, layouts, count);
}

static bool are_channels_last(const Node *node, int rank) {
    VEC_EACH(operand, node->operands)
        if (!(*operand)->is_scalar &&
            ((*operand)->rank != rank || !value_looks_channels_last(*operand)))
            return false;
    return true;
}

static DimOrder result_order(const Node *node, const Value *inner) {
    unsigned flags = node->op->flags;
    Shape shape = value_shape(inner);
    if (flags & (OP_VIEW | OP_OWN_ORDER))
        return value_order(inner);
    if (flags & OP_KEEPS_ORDER)
        return value_order(node->args[0].value);
    if (flags & OP_KEEPS_FORMAT && are_channels_last(node, shape.rank))
        return order_channels_last(shape.rank);
    return flags & OP_ELEMENTWISE ? elementwise_order(node, &shape) : order_row_major();
}

static bool gives_scalar(const Node *node) {
    bool has_tensor = false;
    VEC_EACH(operand, node->operands)
        has_tensor |= !(*operand)->is_scalar;
    return node->op->flags & OP_SCALAR || (node->op->flags & OP_ELEMENTWISE && !has_tensor);
}

static void add_result_like(Graph *graph, Node *node, const Value *inner) {
    unsigned flags = node->op->flags;
    Shape shape = value_shape(inner);
    Value *aliased = flags & OP_VIEW ? inner->root->stands_for : NULL;
    if (node->op->functional) {
        Value *self = node->args[0].value;
        shape = value_shape(self);
        node_add_view(node, self, &shape, self->strides, self->offset);
    } else if (aliased) {
        node_add_view(node, aliased, &shape, inner->strides, inner->offset);
    } else {
        DimOrder order = result_order(node, inner);
        Value *result = node_add_fresh(graph, node, inner->dtype, &shape, &order);
        bool is_among_tensors = flags & OP_MASKS_RESULTS && inner->is_scalar;
        result->is_scalar = gives_scalar(node) || is_among_tensors;
        result->has_size = result->is_scalar && t_known_size(inner, &result->size);
        if (flags & OP_FALSE_VIEW)
            result->is_write_protected = node->args[0].value->root->is_write_protected = true;
    }
}

/* Eager finds overlap only between dense tensors, and so does this. */
static bool overlaps_partly(const Value *a, const Value *b) {
    if (a->root != b->root || !value_is_dense(a) || !value_is_dense(b))
        return false;
    int64_t a_count = value_count(a).value, b_count = value_count(b).value;
    bool is_same = a->offset.value == b->offset.value && a->rank == b->rank && a_count == b_count;
    for (int dim = 0; is_same && dim < a->rank; dim++)
        is_same = a->shape[dim].value <= 1 || a->strides[dim].value == b->strides[dim].value;
    return !is_same && a_count > 0 && b_count > 0 && a->offset.value < b->offset.value + b_count &&
           b->offset.value < a->offset.value + a_count;
}

static void require_writable(Graph *graph, const Op *op, const Arg *args) {
    const Value *self = args[0].kind == ARG_VALUE ? args[0].value : NULL;
    graph_require(graph, self && !self->is_scalar, "%s: writes to a tensor, not a scalar",
                  op->name);
    const Input *input = self->root->node->input;
    graph_require(graph, !input || input->role != ROLE_CONST,
                  "%s: cannot write to the const '%s'; make it an input", op->name,
                  value_name(self));
    if (self->root->is_write_protected)
        graph_unsupported(graph, "%s: tgdb cannot write to memory that is seen as two dtypes",
                          op->name);
    for (int dim = 0; dim < self->rank && value_count(self).value > 0; dim++)
        graph_require(graph, self->shape[dim].value <= 1 || self->strides[dim].value != 0,
                      "%s: several elements of '%s' share one place in memory; clone it first",
                      op->name, value_name(self));
    for (int i = 1; i < op->params.count && !graph->is_lowered; i++)
        graph_require(graph, args[i].kind != ARG_VALUE || !overlaps_partly(self, args[i].value),
                      "%s: '%s' and '%s' overlap in part; clone the operand first", op->name,
                      value_name(self), value_name(args[i].value));
}

Node *graph_add(Graph *graph, const Op *op, const Arg *args, FoundSizes *found) {
    if (op->prim != COMPOSITE)
        return prim_add(graph, op->prim, args)->node;
    if (op->functional)
        require_writable(graph, op, args);
    if (op->type_region)
        args = regions_adopt(graph, op, args);
    if (op->flags & OP_CONTROL)
        return control_add(graph, op, args);
    FoundSizes none = {0};
    Expansion e = {.op = op, .args = args, .found = found ? found : &none};
    Body body;
    if (!expand(graph, &e, &body, graph->diag))
        graph_rethrow(graph);
    Node *node = graph_append(graph, op, args);
    VEC_EACH(result, body.results)
        add_result_like(graph, node, *result);
    VEC_EACH(size, e.found->sizes)
        VEC_PUSH(&graph->arena, node->found_sizes, *size);
    graph_release(body.graph);
    return node;
}

Node *graph_call(Graph *graph, const char *name, const Arguments *arguments, FoundSizes *found) {
    Binding binding = bind_call(graph, name, arguments);
    Node *node = graph_add(graph, binding.op, binding.args, found);
    node->overload = binding.overload;
    return node;
}

Value *graph_call_with(Graph *graph, const char *name, const Arg *args, int count) {
    const char *keywords[MAX_PARAMS] = {0};
    Arguments arguments = {{(Arg *)args, count}, {keywords, count}, true};
    return node_result(graph_call(graph, name, &arguments, NULL));
}

Node *graph_add_opaque(Graph *graph, const Op *op, const Arg *args, const ResultType *types,
                       int count) {
    Node *node = graph_append(graph, op, args);
    for (int i = 0; i < count; i++)
        node_add_fresh(graph, node, types[i].dtype, &types[i].shape, NULL)->is_scalar =
            types[i].is_scalar;
    node->is_typed = true;
    return node;
}
