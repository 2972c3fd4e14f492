#include "lower/portable.h"

#include "ir/analysis.h"
#include "lower/sweep.h"

typedef struct State {
    const bool *is_declined; /* NULL while only the primitives are spelt */
    const bool *is_live;
    Graph *body; /* of the op that is being spelt */
} State;

/* The basic ops give tensors where the source had scalars. */
static Value *use(Value *old, void *context) {
    Sweep *sweep = context;
    const State *state = sweep->state;
    Value *value = sweep_mapped(old, sweep);
    if (!sweep->node && state->is_declined)
        return basics_tensor_of(value);
    if (!old->is_scalar || value->is_scalar)
        return value;
    value = GRAPH_CALL(sweep->to, "item", arg_value(value));
    value->has_size = old->has_size;
    value->is_found = old->is_found;
    value->size = old->size;
    return value;
}

static Value *spell_primitive(Sweep *sweep, const Node *node, Value *const *map) {
    Value **operands = ARENA_NEW(&sweep->scratch, Value *, node->operands.count);
    for (int i = 0; i < node->operands.count; i++)
        operands[i] = basics_tensor_of(map[node->operands.items[i]->id]);
    return basics_spell(sweep->to, node, operands);
}

static void bind(Sweep *sweep, const Value *old, Value *value) {
    sweep->map[old->id] = value;
    if (!value->name)
        value_set_name(value, old->name);
}

static void spell_definition(Sweep *sweep, const Node *node) {
    State *state = sweep->state;
    Body body;
    if (!node_expand(node, &body, sweep->to->diag))
        graph_rethrow(sweep->to);
    state->body = body.graph;
    Value **map = ARENA_NEW(&sweep->scratch, Value *, body.graph->values.count);
    bool *is_result = ARENA_NEW(&sweep->scratch, bool, body.graph->values.count);
    VEC_EACH(result, body.results)
        is_result[(*result)->id] = true;
    const bool *is_needed = graph_nodes_behind(body.graph, is_result, &sweep->scratch);
    VEC_EACH(inner, body.graph->nodes) {
        const Value *value = node_result(*inner);
        if (node_prim(*inner) == P_INPUT)
            map[value->id] = sweep_mapped(value->stands_for, sweep);
        else if (is_needed[(*inner)->id])
            map[value->id] = spell_primitive(sweep, *inner, map);
    }
    for (int i = 0; i < node->results.count; i++)
        bind(sweep, node->results.items[i], map[body.results.items[i]->id]);
    graph_release(state->body);
    state->body = NULL;
}

static void visit(Sweep *sweep, const Node *node) {
    const State *state = sweep->state;
    Prim prim = node_prim(node);
    if (node->op->type_region ||
        (prim == COMPOSITE && state->is_declined && state->is_declined[node->id]))
        spell_definition(sweep, node);
    else if (prim == COMPOSITE || prim >= P_INPUT)
        sweep_keep(sweep, node);
    else if (state->is_live[node->id])
        bind(sweep, node_result(node), spell_primitive(sweep, node, sweep->map));
}

/* What may be spelt: all but the primitives that nothing reads. */
static const bool *needed_nodes(const Lowering *portable, Arena *arena) {
    bool *is_wanted = lowering_kept_values(portable, arena);
    VEC_EACH(value, portable->graph->values)
        is_wanted[(*value)->id] |=
            node_prim((*value)->node) == COMPOSITE || node_prim((*value)->node) == P_OPAQUE;
    return graph_live_nodes(portable->graph, is_wanted, arena);
}

bool portable_expand(Lowering *portable, const bool *is_declined, Diag *d) {
    State state = {is_declined, needed_nodes(portable, &portable->arena)};
    portable->diag = d;
    portable->pass = PASS_DECOMPOSE;
    bool ok = sweep_run(portable, &(SweepPlan){visit, .use = use, .state = &state});
    graph_release(state.body);
    return ok;
}

static void make_all_results_outputs(Lowering *portable, const bool *shown) {
    Graph *graph = portable->graph;
    int count = 0;
    VEC_EACH(output, graph->outputs)
        if (*output)
            graph->outputs.items[count++] = *output;
    graph->outputs.count = count;
    for (int id = 0; shown && id < portable->source->values.count; id++)
        if (shown[id])
            VEC_PUSH(&graph->arena, graph->outputs, portable->of_source[id]);
    VEC_EACH(update, graph->updates)
        VEC_PUSH(&graph->arena, graph->outputs, update->contents);
    graph->updates.count = 0;
}

static Lowering *begin(Graph *source, const bool *shown, bool closes_control, Diag *d) {
    Whereabouts outer = lowering_now;
    Lowering *portable = lowering_new(source, &(LowerOptions){.limit = NO_LIMIT});
    portable->diag = d;
    bool ok = (!closes_control || control_close(portable)) && functionalize_pass.run(portable);
    lowering_now = outer;
    if (ok)
        make_all_results_outputs(portable, shown);
    if (ok && portable_expand(portable, NULL, d))
        return portable;
    lowering_free(portable);
    return NULL;
}

Lowering *portable_begin(Graph *source, const bool *shown, Diag *d) {
    return begin(source, shown, false, d);
}

Lowering *portable_begin_closed(Graph *source, const bool *shown, Diag *d) {
    return begin(source, shown, true, d);
}
