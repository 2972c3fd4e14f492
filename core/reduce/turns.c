#include "reduce/turns.h"

#include "ir/control.h"
#include "target/reference.h"

typedef struct Restart {
    const Node *loop;
    const Run *run;
    Recording recorded;
    Value **map; /* by value id */
} Restart;

/* A slice of what the loop goes along becomes a tensor of one slice. */
static Value *recorded_input(Restart *r, Graph *to, const Value *old, bool is_slice) {
    Tensor *tensor = r->recorded.values[old->id].tensor;
    Shape shape = value_shape(old);
    if (is_slice) {
        shape = (Shape){old->rank + 1, {size_of(1)}};
        for (int dim = 0; dim < old->rank; dim++)
            shape.dim[dim + 1] = old->shape[dim];
        int64_t sizes[MAX_RANK];
        shape_values(&shape, sizes);
        Layout layout = layout_dense(shape.rank, sizes);
        tensor = graph_own(to, tensor_gather_later(tensor, &layout, to->diag));
    }
    Input input = {old->is_scalar ? ROLE_SCALAR : ROLE_INPUT,
                   .is_on_host = !old->is_scalar && old->node->is_on_host,
                   .data = data_of_tensor(tensor)};
    Value *value =
        graph_add_input(to, &input, &(ResultType){old->dtype, old->is_scalar, shape}, NULL);
    value_set_name(value, old->name);
    return value;
}

static void rebuild(Graph *to, void *context) {
    Restart *r = context;
    const Op *op = r->loop->op;
    Arg *args = ARENA_NEW(&to->arena, Arg, op->params.count);
    Value *const *next = r->run->arguments.items;
    for (int place = 0; place < op->params.count; place++) {
        const Param *param = &op->params.items[place];
        args[place] = param->is_own ? param->default_value : r->loop->args[place];
        if (!param->is_list || param->is_own)
            continue;
        Arg *items = ARENA_NEW(&to->arena, Arg, args[place].count);
        for (int i = 0; i < args[place].count; i++, next++) {
            Value **input = &r->map[(*next)->id];
            *input = *input ? *input : recorded_input(r, to, *next, str_equal(param->name, "xs"));
            items[i] = arg_value(*input);
        }
        args[place].items = items;
    }
    to->nesting.most_nodes = 2 * r->loop->id + 64;
    const Node *loop = graph_add_like(to, r->loop, args, NULL);
    for (int i = 0; i < loop->results.count; i++) {
        value_set_name(loop->results.items[i], r->loop->results.items[i]->name);
        VEC_PUSH(&to->arena, to->outputs, loop->results.items[i]);
    }
    VEC_EACH(value, to->values)
        if (!(*value)->name)
            value_set_serial_name(*value, "value");
}

Graph *loop_from_turn(Host *host, const Node *loop, int turn, Diag *d) {
    ScopedArena arena = {0};
    const Graph *graph = node_result(loop)->graph;
    Restart r = {loop, .map = ARENA_NEW(&arena, Value *, graph->values.count)};
    VEC_EACH(run, loop->runs)
        r.run = turn > 0 && (*run)->turn == turn ? *run : r.run;
    if (!r.run) {
        diag_fail(d, "'%s' has no turn %d", node_name(loop), turn);
        return NULL;
    }
    bool *is_read = ARENA_NEW(&arena, bool, graph->values.count);
    VEC_EACH(argument, r.run->arguments)
        is_read[(*argument)->id] = true;
    Graph *alone = graph_new_like(graph);
    bool ok = reference_run(graph, &(Request){.probed = is_read},
                            &(RefOptions){.skips_outputs = true, .opaque = &host->opaque},
                            &r.recorded, d) &&
              graph_try(alone, rebuild, &r, d);
    recording_free(&r.recorded);
    if (ok)
        return alone;
    graph_release(alone);
    return NULL;
}
