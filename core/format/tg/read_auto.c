/* read_auto.c: `y: f32[2] = auto op(...)`, which is how importers write ops. They do not know which
 * ops this tgdb has, so they give the types that PyTorch found, and the choice is made here. */
#include "format/python/python.h"
#include "format/tg/parser.h"

typedef struct Attempt {
    const char *name;
    const Arguments *arguments;
    const Binders *binders;
    bool checks_sizes; /* not when --set has changed them, nor where they may be stand-ins */
    Node *node;
} Attempt;

static void try_own_op(Graph *graph, void *context) {
    Attempt *a = context;
    a->node = graph_call(graph, a->name, a->arguments, NULL);
    bool fits = a->node->results.count == a->binders->count;
    for (int i = 0; fits && i < a->binders->count; i++) {
        const Value *value = a->node->results.items[i];
        const ResultType *type = &a->binders->items[i].type;
        Shape shape = value_shape(value);
        fits = tg_names_dtype_of(type->dtype, value) && value->is_scalar == type->is_scalar &&
               value->rank == type->shape.rank &&
               (!a->checks_sizes || shape_equal(&shape, &type->shape));
    }
    graph_require(graph, fits, "gives other types");
}

/* The types tell on which device a norm was traced. */
static bool is_own_op(Parser *p, Attempt *attempt) {
    Diag why = {0}, why_not_on_gpu = {0};
    if (graph_try(p->graph, try_own_op, attempt, &why))
        return true;
    const Arguments *given = attempt->arguments;
    Arguments on_gpu = {.are_in_schema_order = given->are_in_schema_order};
    for (int i = 0; i < given->values.count; i++)
        arguments_add(&on_gpu, &p->scratch, given->keywords.items[i], given->values.items[i]);
    arguments_add(&on_gpu, &p->scratch, "f32_statistics", arg_bool(true));
    attempt->arguments = &on_gpu;
    bool fits = graph_try(p->graph, try_own_op, attempt, &why_not_on_gpu);
    attempt->arguments = given;
    return fits;
}

static Value *permuted(Parser *p, Value *x, const DimOrder *order, bool is_inverse) {
    Shape dims = {.rank = x->rank};
    for (int place = 0; place < x->rank; place++)
        dims.dim[is_inverse ? order->dim[place] : place] =
            size_of(is_inverse ? place : order->dim[place]);
    return call_on(p, "permute", x, NULL, arg_of_sizes(&p->scratch, dims.dim, dims.rank));
}

/* Later views depend on the order of dims in memory, so a new value is given PyTorch's. */
static Value *in_written_order(Parser *p, Value *value, const Binder *binder) {
    Shape shape = value_shape(value);
    Layout written = {.rank = value->rank};
    shape_values(&binder->strides, written.strides);
    DimOrder order = binder->strides.rank == value->rank ? order_following(&shape, &written, 1)
                                                         : order_row_major();
    Shape wanted = strides_dense(&shape, &order);
    bool differs = false;
    for (int dim = 0; dim < value->rank; dim++)
        differs |= shape.dim[dim].value > 1 && wanted.dim[dim].value != value->strides[dim].value;
    if (!differs || value_is_view(value) || value_count(value).value == 0)
        return value;
    Value *copy = call_on(p, "clone", permuted(p, value, &order, false), "memory_format",
                          (Arg){ARG_FORMAT, .format = CONTIGUOUS_FORMAT});
    return permuted(p, copy, &order, true);
}

/* An opaque op works on copies of its operands, so what an in-place one writes is copied back. */
static bool is_in_place(const Node *node) {
    return op_is_opaque_write(node->op) && !op_writes_to_copies(node->op) &&
           node->op->params.count > 0 && node->args[0].kind == ARG_VALUE;
}

void read_auto_node(Parser *p, const char *name, const Arguments *arguments,
                    const Binders *binders) {
    Graph *graph = p->graph;
    int first_node = graph->nodes.count;
    Attempt attempt = {name, arguments, binders, p->options->setting_count == 0 && !graph->region};
    Node *node = is_own_op(p, &attempt) ? attempt.node : add_opaque(p, name, arguments, binders);
    for (int i = 0; i < binders->count; i++) {
        Value *value = node->results.items[i];
        if (i == 0 && is_in_place(node))
            value = call_on(p, "copy_", arguments->values.items[0].value, NULL, arg_value(value));
        define_name(p, binders->items[i].name,
                    arg_value(in_written_order(p, value, &binders->items[i])));
    }
    parse_origin(p, node);
    for (int id = first_node; id < graph->nodes.count; id++) {
        Node *added = graph->nodes.items[id];
        added->origin = node->origin;
        VEC_EACH(result, added->results)
            if (!(*result)->name)
                value_set_serial_name(*result, binders->items[0].name.text);
    }
}
