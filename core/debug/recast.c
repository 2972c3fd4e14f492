#include "debug/recast.h"

#include "debug/edit.h"
#include "target/reference.h"
#include <math.h>

typedef struct Recaster {
    const Graph *from;
    const Recast *recast;
    bool *is_changed; /* by value id */
    Value **map;
    Run recorded;
} Recaster;

InputChange input_unchanged(const Value *input) {
    Layout layout = value_layout(input);
    return (InputChange){layout_dense(layout.rank, layout.shape), input->dtype, ARG_NOTHING};
}

static bool is_symbolic(const Value *value) {
    for (int dim = 0; dim < value->rank; dim++)
        if (value->shape[dim].expression)
            return true;
    return false;
}

static Tensor *changed_data(Graph *to, const Tensor *old, const InputChange *change) {
    const Layout *window = &change->window;
    Tensor *data = graph_own(to, tensor_new(change->dtype, window->rank, window->shape, to->diag));
    int64_t next = 0;
    WALK(walk, window, 1) {
        Number number =
            arg_is_number(change->fill) ? arg_number(change->fill) : tensor_get(old, walk.at[0]);
        if (change->is_rounded && number.kind == KIND_FLOAT)
            number.re = round(number.re);
        tensor_set(data, next++, number_cast(number, change->dtype));
    }
    return data;
}

/* A dim that keeps its length keeps its symbol too. */
static Shape changed_shape(const Recaster *r, const Value *old, const Layout *window) {
    Shape shape = {.rank = window->rank};
    for (int dim = 0; dim < window->rank; dim++) {
        Size before = old->shape[dim + old->rank - window->rank];
        bool stays = before.value == window->shape[dim] && !r->recast->makes_static;
        shape.dim[dim] = stays ? before : size_of(window->shape[dim]);
    }
    return shape;
}

static Value *add_changed_input(const Recaster *r, Graph *to, const Value *old) {
    const InputChange *given = r->recast->inputs[old->id];
    InputChange change = given ? *given : input_unchanged(old);
    Input input = {old->node->input->role, old->node->input->is_on_host};
    input.data = data_of_tensor(changed_data(to, r->recorded.values[old->id].tensor, &change));
    Shape before = value_shape(old), shape = changed_shape(r, old, &change.window);
    int dropped = old->rank - shape.rank;
    Layout layout = value_layout(old), rest = {.rank = shape.rank};
    for (int dim = 0; dim < shape.rank; dim++)
        rest.strides[dim] = layout.strides[dropped + dim];
    DimOrder order = order_following(&shape, &rest, 1);
    bool keeps_strides = shape_equal(&before, &shape) && !is_symbolic(old);
    Placement placement = {.strides = keeps_strides ? shape_from(old->strides, old->rank)
                                                    : strides_dense(&shape, &order)};
    bool is_strided = shape.rank > 0 && !layout_is_row_major(&layout);
    Value *value = graph_add_input(to, &input, &(ResultType){change.dtype, false, shape},
                                   is_strided ? &placement : NULL);
    value_copy_identity(value, old);
    return value;
}

static Arg changed_arg(const Recast *recast, Arena *arena, Arg arg, bool is_in_list) {
    if (arg.kind == ARG_INT && is_in_list && arg_is(arg, (double)recast->old_size))
        return arg_int(recast->new_size);
    if (arg.kind == ARG_INT && recast->makes_static)
        return arg_int(arg.size.value);
    if (arg.kind != ARG_LIST)
        return arg;
    Arg *items = ARENA_NEW(arena, Arg, arg.count);
    for (int i = 0; i < arg.count; i++)
        items[i] = changed_arg(recast, arena, arg.items[i], true);
    return arg_list(items, arg.count);
}

static Value *mapped(Value *old, void *context) {
    return ((const Recaster *)context)->map[old->id];
}

static bool holds_sizes(const Param *param) {
    return str_equal(param->name, "size") || str_ends_with(param->name, "_size") ||
           str_ends_with(param->name, "_sizes") || str_ends_with(param->name, "shape");
}

static Node *add_changed_node(Recaster *r, Graph *to, const Node *node) {
    VEC_EACH(operand, node->operands)
        graph_require(to,
                      node_prim(node) != P_OPAQUE || value_same_type(*operand, mapped(*operand, r)),
                      "the type of the opaque %s would be unknown", node_name(node));
    Node changed = *node;
    Arg *args = node_copy_args(to, node, NULL, NULL);
    Recast keeping_sizes = {.makes_static = r->recast->makes_static};
    for (int i = 0; !node->input && i < node->op->params.count; i++)
        args[i] = changed_arg(holds_sizes(&node->op->params.items[i]) ? r->recast : &keeping_sizes,
                              &to->arena, args[i], false);
    changed.args = args;
    return graph_copy_node(to, &changed, mapped, r);
}

static void rebuild(Graph *to, void *context) {
    Recaster *r = context;
    VEC_EACH(item, r->from->nodes) {
        const Node *node = *item;
        const Value *first = node_result(node);
        Node *copy = r->is_changed[first->id] ? add_changed_input(r, to, first)->node
                                              : add_changed_node(r, to, node);
        for (int i = 0; i < node->results.count; i++)
            r->map[node->results.items[i]->id] = copy->results.items[i];
    }
    VEC_EACH(output, r->from->outputs)
        VEC_PUSH(&to->arena, to->outputs, *output ? mapped(*output, r) : NULL);
    int kept = 0;
    VEC_EACH(option, to->options)
        if (!r->recast->dropped_option || !str_equal(option->name, r->recast->dropped_option))
            to->options.items[kept++] = *option;
    to->options.count = kept;
}

Graph *graph_recast(Host *host, const Graph *graph, const Recast *recast, Diag *d) {
    Arena arena = {0};
    Recaster r = {graph, recast, ARENA_NEW(&arena, bool, graph->values.count),
                  ARENA_NEW(&arena, Value *, graph->values.count)};
    VEC_EACH(item, graph->values) {
        const Value *value = *item;
        const Input *input = value->node->input;
        r.is_changed[value->id] =
            input && !input->is_implicit && input->role != ROLE_STORAGE && !value->is_scalar &&
            (recast->inputs[value->id] || (recast->makes_static && is_symbolic(value)));
    }
    Graph *changed = graph_new_like(graph);
    bool ok = reference_run(graph, &(Request){.probed = r.is_changed},
                            &(RefOptions){.skips_outputs = true, .opaque = &host->opaque},
                            &r.recorded, d) &&
              graph_try(changed, rebuild, &r, d);
    /* This drops the storages that are no longer used. */
    Graph *tidied = ok ? graph_edit(host, changed, &(Edit){0}, d) : NULL;
    graph_release(changed);
    run_free(&r.recorded);
    arena_release(&arena);
    return tidied;
}
