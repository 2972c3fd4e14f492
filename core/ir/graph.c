#include "ir/graph.h"

#include "ir/control.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>

Graph *graph_new(void) {
    Graph *graph = mem_alloc(sizeof *graph);
    graph->references = 1;
    census_add(graph);
    return graph;
}

Graph *graph_share(Graph *graph) {
    if (graph)
        graph->references++;
    return graph;
}

void graph_release(Graph *graph) {
    if (!graph || --graph->references > 0)
        return;
    VEC_EACH(tensor, graph->tensors)
        tensor_release(*tensor);
    VEC_EACH(region, graph->nesting.regions)
        graph_release((*region)->graph);
    census_remove(graph);
    arena_release(&graph->arena);
    free(graph);
}

bool graph_check_data(const Graph *graph, Diag *d) {
    VEC_EACH(tensor, graph->tensors)
        if (!mapping_check((*tensor)->mapping, d))
            return false;
    return true;
}

static bool run_protected(Graph *graph, void (*build)(Graph *, void *), void *context) {
    jmp_buf here;
    if (setjmp(here))
        return false;
    graph->on_failure = &here;
    build(graph, context);
    graph->on_failure = NULL;
    return true;
}

bool graph_try(Graph *graph, void (*build)(Graph *graph, void *context), void *context, Diag *d) {
    jmp_buf *outer_handler = graph->on_failure;
    Diag *outer_diag = graph->diag;
    int nodes = graph->nodes.count, values = graph->values.count;
    graph->diag = d;
    bool ok = run_protected(graph, build, context);
    graph->on_failure = outer_handler;
    graph->diag = outer_diag;
    if (!ok) {
        graph->nodes.count = nodes;
        graph->values.count = values;
    }
    return ok;
}

void graph_rethrow(Graph *graph) {
    longjmp(*graph->on_failure, 1);
}

void graph_fail(Graph *graph, const char *format, ...) {
    va_list args;
    va_start(args, format);
    diag_vfail(graph->diag, FAIL_INPUT, format, args);
    va_end(args);
    graph_rethrow(graph);
}

void graph_unsupported(Graph *graph, const char *format, ...) {
    va_list args;
    va_start(args, format);
    diag_vfail(graph->diag, FAIL_UNAVAILABLE, format, args);
    va_end(args);
    graph_rethrow(graph);
}

static void collect_operands(Graph *graph, Node *node, Arg arg) {
    graph_require(graph, arg.kind != ARG_REGION || node->op->type_region, "%s takes no region",
                  node->op->name);
    if (arg.kind == ARG_VALUE)
        VEC_PUSH(&graph->arena, node->operands, arg.value);
    for (int i = 0; arg.kind == ARG_LIST && i < arg.count; i++)
        collect_operands(graph, node, arg.items[i]);
}

Node *graph_append(Graph *graph, const Op *op, const Arg *args) {
    Node *node = ARENA_NEW(&graph->arena, Node, 1);
    *node = (Node){.id = graph->nodes.count,
                   .op = op,
                   .args = args,
                   .source = node,
                   .run = graph->nesting.run};
    collect_operands(graph, node, arg_list(args, op->params.count));
    node_set_home(node, HOME_UNSAID);
    VEC_PUSH(&graph->arena, graph->nodes, node);
    return node;
}

void node_set_home(Node *node, Home home) {
    int tensors = 0, on_host = 0;
    VEC_EACH(operand, node->operands) {
        tensors += !(*operand)->is_scalar;
        on_host += !(*operand)->is_scalar && (*operand)->node->is_on_host;
    }
    node->home = home;
    node->is_on_host = home == HOME_UNSAID ? tensors > 0 && on_host == tensors : home == HOME_HOST;
}

static void check_shape(Graph *graph, const Shape *shape) {
    const int64_t most_elements = (int64_t)1 << 56;
    Size count = size_of(1);
    for (int dim = 0; dim < shape->rank; dim++) {
        int64_t size = shape->dim[dim].value;
        graph_require(graph, size >= 0, "the shape %s has a negative size",
                      shape_text(graph, shape));
        count = size_mul(count, size_of(size ? size : 1));
    }
    graph_require(graph, count.value <= most_elements, "the shape %s has too many elements",
                  shape_text(graph, shape));
}

static Value *add_result(Graph *graph, Node *node, DType dtype, const Shape *shape,
                         const Size *strides) {
    Arena *arena = &graph->arena;
    Value *value = ARENA_NEW(arena, Value, 1);
    *value = (Value){.graph = graph,
                     .node = node,
                     .id = graph->values.count,
                     .dtype = dtype,
                     .rank = shape->rank,
                     .shape = arena_copy(arena, shape->dim, (size_t)shape->rank, sizeof(Size)),
                     .strides = arena_copy(arena, strides, (size_t)shape->rank, sizeof(Size)),
                     .root = value};
    VEC_PUSH(arena, graph->values, value);
    VEC_PUSH(arena, node->results, value);
    return value;
}

Value *node_add_fresh(Graph *graph, Node *node, DType dtype, const Shape *shape,
                      const DimOrder *order) {
    check_shape(graph, shape);
    DimOrder row_major = order_row_major();
    Shape strides = strides_dense(shape, order ? order : &row_major);
    return add_result(graph, node, dtype, shape, strides.dim);
}

Value *node_add_view(Node *node, Value *of, const Shape *shape, const Size *strides, Size offset) {
    check_shape(of->graph, shape);
    Value *view = add_result(of->graph, node, of->dtype, shape, strides);
    view->root = of->root;
    view->offset = offset;
    return view;
}

Tensor *graph_own(Graph *graph, Tensor *tensor) {
    if (!tensor)
        graph_rethrow(graph);
    VEC_PUSH(&graph->arena, graph->tensors, tensor);
    return tensor;
}

void value_set_name(Value *value, const char *name) {
    Graph *graph = value->graph;
    value->name = arena_strdup(&graph->arena, name);
    const char *dot = name ? strrchr(name, '.') : NULL;
    long serial = dot ? strtol(dot + 1, NULL, 10) : 0;
    if (serial > graph->last_serial && serial < INT_MAX / 2)
        graph->last_serial = (int)serial;
    control_note_name(graph, name);
}

void value_set_serial_name(Value *value, const char *stem) {
    Graph *graph = value->graph;
    value->name =
        arena_printf(&graph->arena, "%.*s.%d", (int)strcspn(stem, "."), stem, ++graph->last_serial);
}

Value *graph_find(const Graph *graph, const char *name) {
    VEC_EACH(value, graph->values)
        if (str_equal((*value)->name, name))
            return *value;
    return NULL;
}

bool graph_suggest(const Graph *graph, const char *name, Diag *d) {
    Suggestion suggestion = {.word = name};
    VEC_EACH(value, graph->values)
        if ((*value)->name)
            suggestion_offer(&suggestion, (*value)->name);
    diag_fail(d, "no value is named '%s'", name);
    return suggestion.best && diag_append(d, "; did you mean '%s'?", suggestion.best);
}

const Arg *graph_option(const Graph *graph, const char *name) {
    VEC_EACH(option, graph->options)
        if (str_equal(option->name, name))
            return &option->value;
    return NULL;
}

bool graph_is_random(const Graph *graph) {
    VEC_EACH(node, graph->nodes)
        if ((*node)->op->flags & OP_RANDOM)
            return true;
    return false;
}

int graph_op_count(const Graph *graph) {
    int count = 0;
    VEC_EACH(node, graph->nodes)
        count += !(*node)->input;
    return count;
}

bool *graph_mutated_inputs(const Graph *graph, Arena *arena) {
    bool *is_mutated = ARENA_NEW(arena, bool, graph->values.count);
    VEC_EACH(value, graph->values)
        if ((*value)->node->op->functional && (*value)->root->node->input)
            is_mutated[(*value)->root->id] = true;
    return is_mutated;
}

Value *node_first_named(const Node *node) {
    VEC_EACH(result, node->results)
        if ((*result)->name)
            return *result;
    return node_result(node);
}

const char *node_name(const Node *node) {
    const char *name = node_first_named(node)->name;
    return name ? name : node->op->name;
}

const Node *graph_node_named(const Graph *graph, const char *name) {
    VEC_EACH(node, graph->nodes)
        if (str_equal(node_name(*node), name))
            return *node;
    return NULL;
}

Size value_count_in(const Value *value, DimSet dims) {
    Shape shape = value_shape(value);
    return shape_count_in(&shape, dims);
}

Size value_count(const Value *value) {
    Size count = size_of(1);
    for (int dim = 0; dim < value->rank; dim++)
        count = size_mul(count, value->shape[dim]);
    return count;
}

Layout value_layout(const Value *value) {
    Layout layout = {.rank = value->rank, .offset = value->offset.value};
    for (int dim = 0; dim < value->rank; dim++) {
        layout.shape[dim] = value->shape[dim].value;
        layout.strides[dim] = value->strides[dim].value;
    }
    return layout;
}

DimOrder value_order(const Value *value) {
    Shape shape = value_shape(value);
    Layout layout = value_layout(value);
    return layout_is_row_major(&layout) ? order_row_major() : order_following(&shape, &layout, 1);
}

bool value_looks_channels_last(const Value *value) {
    if ((value->rank != 4 && value->rank != 5) || value->strides[1].value == 0)
        return false;
    DimOrder order = order_channels_last(value->rank);
    int64_t least = 0;
    for (int place = value->rank - 1; place >= 0; place--) {
        int dim = order.dim[place];
        int64_t size = value->shape[dim].value, stride = value->strides[dim].value;
        bool is_ambiguous = dim == 0 && least == value->strides[1].value;
        if (size == 0 || stride < least || is_ambiguous)
            return false;
        least = stride * size;
    }
    return true;
}

bool value_is_surely_row_major(const Value *value) {
    Size stride = size_of(1);
    for (int dim = value->rank - 1; dim >= 0; dim--) {
        if (value->shape[dim].value == 1)
            continue;
        if (!size_same(value->strides[dim], stride))
            return false;
        stride = size_mul(stride, value->shape[dim]);
    }
    return true;
}

bool value_is_dense(const Value *value) {
    Shape shape = value_shape(value);
    DimOrder order = value_order(value);
    Shape dense = strides_dense(&shape, &order);
    for (int dim = 0; dim < value->rank; dim++)
        if (shape.dim[dim].value > 1 && value->strides[dim].value != dense.dim[dim].value)
            return false;
    return true;
}

bool value_same_type(const Value *a, const Value *b) {
    Shape first = value_shape(a), second = value_shape(b);
    return a->dtype == b->dtype && shape_equal(&first, &second);
}

bool tensor_has_type_of(const Tensor *tensor, const Value *value) {
    bool fits = tensor->dtype == value->dtype && tensor->rank == value->rank;
    for (int dim = 0; fits && dim < value->rank; dim++)
        fits = tensor->shape[dim] == value->shape[dim].value;
    return fits;
}

void value_print_type(Text *out, const Value *value) {
    Shape shape = value_shape(value);
    text_puts(out, dtype_name(value->dtype));
    if (!value->is_scalar)
        shape_print(out, &shape);
}

const char *value_type_text(const Value *value) {
    Text text = {0};
    value_print_type(&text, value);
    return text_move_to(&text, &value->graph->arena);
}

const char *shape_text(Graph *graph, const Shape *shape) {
    Text text = {0};
    shape_print(&text, shape);
    return text_move_to(&text, &graph->arena);
}
