#include "reduce/shrink.h"

#include "ir/region.h"
#include "reduce/edit.h"
#include "target/reference.h"
#include <math.h>
#include <string.h>

typedef struct Shrinker {
    const Graph *from;
    const Shrink *shrink;
    bool *is_changed; /* by value id */
    Value **map;
    Recording recorded;
    Size symbol; /* with the value that cropping gave it, if it has an expression */
} Shrinker;

static Size changed_size(const Shrinker *r, Size size) {
    if (r->shrink->makes_static)
        return size_of(size.value);
    return r->symbol.expression ? size_substitute(size, r->symbol) : size;
}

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

Tensor *input_changed_data(const Tensor *old, const InputChange *change, Diag *d) {
    const Layout *window = &change->window;
    Tensor *data = tensor_new(change->dtype, window->rank, window->shape, d);
    if (!data)
        return NULL;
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

/* A dim keeps its symbol if that still gives its length. */
static Shape changed_shape(const Shrinker *r, const Value *old, const Layout *window) {
    Shape shape = {.rank = window->rank};
    for (int dim = 0; dim < window->rank; dim++) {
        Size size = changed_size(r, old->shape[dim + old->rank - window->rank]);
        shape.dim[dim] = size.value == window->shape[dim] ? size : size_of(window->shape[dim]);
    }
    return shape;
}

static Value *add_changed_input(const Shrinker *r, Graph *to, const Value *old) {
    const InputChange *given = r->shrink->inputs[old->id];
    InputChange change = given ? *given : input_unchanged(old);
    Input input = {old->node->input->role, old->node->input->is_on_host};
    input.data = data_of_tensor(
        graph_own(to, input_changed_data(r->recorded.values[old->id].tensor, &change, to->diag)));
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

static Value *add_changed_symbol(const Shrinker *r, Graph *to, const Value *old) {
    Input input = {ROLE_SIZE, .data.tensor = graph_own(to, tensor_new(I64, 0, NULL, to->diag))};
    tensor_set(input.data.tensor, 0, number_int(r->symbol.value));
    Value *value = graph_add_input(to, &input, &(ResultType){I64, true}, NULL);
    value_copy_identity(value, old);
    value->size = r->symbol;
    return value;
}

static Arg changed_arg(const Shrinker *r, Arena *arena, Arg arg, bool is_shape) {
    if (arg.kind == ARG_INT)
        return arg_size(changed_size(r, arg.size));
    if (arg.kind != ARG_LIST)
        return arg;
    Arg *items = ARENA_NEW(arena, Arg, arg.count);
    for (int i = 0; i < arg.count; i++)
        items[i] = is_shape && arg.items[i].kind == ARG_INT &&
                           arg_is(arg.items[i], (double)r->shrink->old_size)
                       ? arg_int(r->shrink->new_size)
                       : changed_arg(r, arena, arg.items[i], false);
    return arg_list(items, arg.count);
}

static Value *mapped(Value *old, void *context) {
    return ((const Shrinker *)context)->map[old->id];
}

static bool holds_sizes(const Param *param) {
    const char *name = param->name ? param->name : ""; /* an opaque op's may have only a place */
    if (str_equal(name, "block_size"))
        return false;
    return str_equal(name, "size") || str_ends_with(name, "_size") ||
           str_ends_with(name, "_sizes") || str_ends_with(name, "shape");
}

static bool is_reshape(const Node *node) {
    const Param *second = node->op->params.count == 2 ? &node->op->params.items[1] : NULL;
    return second && node_prim(node) != P_OPAQUE && holds_sizes(second) &&
           (strstr(node->op->name, "view") || strstr(node->op->name, "reshape"));
}

static bool suits(Arg shape, int64_t count) {
    Size known = size_of(1);
    bool has_open_dim = false;
    for (int i = 0; i < shape.count; i++) {
        has_open_dim |= shape.items[i].size.value < 0;
        known = shape.items[i].size.value < 0 ? known : size_mul(known, shape.items[i].size);
    }
    return has_open_dim ? known.value > 0 && count % known.value == 0 : count == known.value;
}

/* Spreads `count` elements over a run of dims. The inner ones stay as long as they can. */
static void spread(Size count, const Size *before, Arg *lengths, int dims) {
    for (int dim = dims - 1; dim > 0; dim--) {
        int64_t length = count.value < before[dim].value ? count.value : before[dim].value;
        while (count.value % length != 0)
            length--;
        lengths[dim] = arg_int(length);
        count = size_floordiv(count, size_of(length));
    }
    lengths[0] = arg_size(count);
}

/* Lets a reshape follow an operand that has been cropped. Gives `shape` if that suits `operand`,
 * and else a list that splits and joins the same dims. */
static Arg fitted_shape(const Node *reshape, const Value *operand, Arg shape) {
    const Value *from = reshape->args[0].value, *to = node_result(reshape);
    int64_t count = value_count(operand).value;
    int squeezed = from->rank - operand->rank;
    if (shape.kind != ARG_LIST || shape.count != to->rank || count == 0 || squeezed < 0 ||
        value_count(from).value == 0 || suits(shape, count))
        return shape;
    Arg *lengths = ARENA_NEW(&operand->graph->arena, Arg, to->rank);
    /* Each round takes the fewest dims of both that hold equally many elements. */
    for (int in = 0, out = 0, first = 0; out < to->rank; first = out) {
        int64_t taken = 1, given = to->shape[out++].value;
        Size left = size_of(1);
        while (taken != given) {
            if (taken > given) {
                given *= to->shape[out++].value;
                continue;
            }
            left = in < squeezed ? left : size_mul(left, operand->shape[in - squeezed]);
            taken *= from->shape[in++].value;
        }
        spread(left, to->shape + first, lengths + first, out - first);
    }
    return arg_list(lengths, to->rank);
}

static Arg *changed_args(Graph *to, const Node *node, ValueMap *map, void *map_context,
                         void *shrinker) {
    VEC_EACH(operand, node->operands)
        graph_require(to,
                      node_prim(node) != P_OPAQUE ||
                          value_same_type(*operand, map(*operand, map_context)),
                      "the type of the opaque %s would be unknown", node_name(node));
    Arg *args = node_copy_args(to, node, NULL, NULL);
    for (int i = 0; !node->input && i < node->op->params.count; i++)
        args[i] =
            changed_arg(shrinker, &to->arena, args[i], holds_sizes(&node->op->params.items[i]));
    if (is_reshape(node))
        args[1] = fitted_shape(node, map(args[0].value, map_context), args[1]);
    return args;
}

static Node *add_changed_node(Shrinker *r, Graph *to, const Node *node) {
    Node changed = *node;
    changed.args = changed_args(to, node, mapped, r, r);
    return graph_copy_node(to, &changed, mapped, r);
}

static void rebuild(Graph *to, void *context) {
    Shrinker *r = context;
    VEC_EACH(item, r->from->nodes) {
        const Node *node = *item;
        const Value *first = node_result(node);
        if (node->run)
            continue;
        bool is_symbol = node->input && first->has_size && r->symbol.expression &&
                         str_equal(first->name, size_symbol_name(r->symbol));
        Node *copy = is_symbol                  ? add_changed_symbol(r, to, first)->node
                     : r->is_changed[first->id] ? add_changed_input(r, to, first)->node
                                                : add_changed_node(r, to, node);
        for (int i = 0; i < node->results.count; i++)
            r->map[node->results.items[i]->id] = copy->results.items[i];
    }
    VEC_EACH(output, r->from->outputs)
        VEC_PUSH(&to->arena, to->outputs, *output ? mapped(*output, r) : NULL);
    int kept = 0;
    VEC_EACH(option, to->options)
        if (!r->shrink->dropped_option || !str_equal(option->name, r->shrink->dropped_option))
            to->options.items[kept++] = *option;
    to->options.count = kept;
}

static bool is_plain_input(const Value *value) {
    const Input *input = value->node->input;
    return input && !input->is_implicit && input->role != ROLE_STORAGE && !value->is_scalar;
}

static int64_t new_length(const Shrink *shrink, const Value *input, int dim) {
    const InputChange *change = shrink->inputs[input->id];
    if (!change)
        return input->shape[dim].value;
    int place = dim + change->window.rank - input->rank;
    return place < 0 ? 1 : change->window.shape[place];
}

static bool fits_all_inputs(const Graph *graph, const Shrink *shrink, Size symbol) {
    VEC_EACH(value, graph->values)
        for (int dim = 0; is_plain_input(*value) && dim < (*value)->rank; dim++)
            if ((*value)->shape[dim].expression &&
                size_substitute((*value)->shape[dim], symbol).value !=
                    new_length(shrink, *value, dim))
                return false;
    return true;
}

/* A symbol whose dims are all cropped alike takes their length. Compilers specialise on 0 and 1. */
static Size cropped_symbol(const Graph *graph, const Shrink *shrink) {
    VEC_EACH(value, graph->values) {
        for (int dim = 0; is_plain_input(*value) && dim < (*value)->rank; dim++) {
            const char *name = size_symbol_name((*value)->shape[dim]);
            const Value *scalar = name ? graph_find(graph, name) : NULL;
            int64_t length = new_length(shrink, *value, dim);
            if (name && (!scalar || scalar->node->input) && length >= LEAST_GENERAL_SIZE &&
                length != (*value)->shape[dim].value &&
                fits_all_inputs(graph, shrink, size_symbol(name, length)))
                return size_symbol(name, length);
        }
    }
    return size_of(0);
}

Graph *graph_shrink(Host *host, const Graph *graph, const Shrink *shrink, Diag *d) {
    ScopedArena arena = {0};
    Shrinker r = {graph, shrink, ARENA_NEW(&arena, bool, graph->values.count),
                  ARENA_NEW(&arena, Value *, graph->values.count)};
    r.symbol = cropped_symbol(graph, shrink);
    bool changes_symbols = shrink->makes_static || r.symbol.expression;
    VEC_EACH(value, graph->values)
        r.is_changed[(*value)->id] =
            is_plain_input(*value) &&
            (shrink->inputs[(*value)->id] || (changes_symbols && is_symbolic(*value)));
    Graph *changed = graph_new_like(graph);
    RegionChange in_regions = {changed_args, .context = &r};
    changed->nesting.change = &in_regions;
    bool ok = reference_run(graph, &(Request){.probed = r.is_changed},
                            &(RefOptions){.skips_outputs = true, .opaque = &host->opaque},
                            &r.recorded, d) &&
              graph_try(changed, rebuild, &r, d);
    /* This drops the storages that are no longer used. */
    Graph *tidied = ok ? graph_edit(host, changed, &(Edit){0}, d) : NULL;
    graph_release(changed);
    recording_free(&r.recorded);
    return tidied;
}
