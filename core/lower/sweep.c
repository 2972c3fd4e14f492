#include "lower/sweep.h"

#include "ir/analysis.h"
#include "ir/build.h"
#include "ir/control.h"

Value *sweep_mapped(Value *old, void *context) {
    Sweep *sweep = context;
    if (sweep->map[old->id])
        return sweep->map[old->id];
    const char *rule = sweep->removed_by[old->id];
    if (!rule)
        graph_fail(sweep->to, "'%s' is used before it is defined", value_name(old));
    if (!sweep->node)
        graph_fail(sweep->to, "rule '%s' removed '%s', which is still used as an output", rule,
                   value_name(old));
    graph_fail(sweep->to, "rule '%s' removed '%s', which is still used by '%s'", rule,
               value_name(old), node_name(sweep->node));
}

Value *sweep_use(Sweep *sweep, Value *old) {
    return sweep->use(old, sweep);
}

Arg *sweep_args(Sweep *sweep, const Node *node) {
    return node_copy_args(sweep->to, node, sweep->use, sweep);
}

Node *sweep_keep(Sweep *sweep, const Node *node) {
    Node *copy = graph_copy_node(sweep->to, node, sweep->use, sweep);
    for (int i = 0; i < node->results.count; i++)
        sweep->map[node->results.items[i]->id] = copy->results.items[i];
    return copy;
}

void sweep_take_back(Sweep *sweep) {
    Graph *to = sweep->to;
    if (sweep->first_new < to->nodes.count)
        to->values.count = node_result(to->nodes.items[sweep->first_new])->id;
    to->nodes.count = sweep->first_new;
}

static Value *conform(Sweep *sweep, const Rule *rule, const Value *old, Value *new) {
    graph_require(sweep->to, value_same_type(old, new),
                  "rule '%s' replaced '%s', which is %s, by %s", rule->name, node_name(old->node),
                  value_type_text(old), value_type_text(new));
    new = old->is_scalar ? t_as_scalar(new) : t_as_tensor(new);
    if (new->node->id >= sweep->first_new && !new->name)
        value_copy_identity(new, old);
    return new;
}

void sweep_bind(Sweep *sweep, const Rule *rule, ValueList results) {
    const Node *node = sweep->node;
    graph_require(sweep->to, results.count <= node->results.count,
                  "rule '%s' gave %d values for '%s', which has %d", rule->name, results.count,
                  node_name(node), node->results.count);
    for (int i = 0; i < node->results.count; i++) {
        const Value *old = node->results.items[i];
        Value *new = i < results.count ? results.items[i] : NULL;
        sweep->map[old->id] = new ? conform(sweep, rule, old, new) : NULL;
        sweep->removed_by[old->id] = new ? NULL : rule->name;
    }
}

void sweep_replace(Sweep *sweep, const Rule *rule, ValueList results) {
    Lowering *lowering = sweep->lowering;
    sweep_bind(sweep, rule, results);
    lowering_decide(lowering, rule, node_name(sweep->node), sweep->node->source);
    if (lowering->options.verifies_each_rewrite &&
        !graph_verify(sweep->to, lowering->pass > PASS_FUNCTIONALIZE, sweep->to->diag)) {
        diag_prefix(sweep->to->diag, "after rule '%s': ", rule->name);
        graph_rethrow(sweep->to);
    }
}

/* Every new node knows its source, and every new value has a name. */
static void label_new_nodes(Sweep *sweep, const Node *old) {
    for (int id = sweep->first_new; id < sweep->to->nodes.count; id++) {
        Node *node = sweep->to->nodes.items[id];
        node->source = old->source;
        VEC_EACH(result, node->results)
            if (!(*result)->name)
                value_set_serial_name(*result, node_name(old->source));
    }
    sweep->first_new = sweep->to->nodes.count;
}

Value *sweep_final_use(Sweep *sweep, Value *old) {
    Value *new = sweep_use(sweep, old);
    label_new_nodes(sweep, old->node);
    return new;
}

/* The nodes of its runs come before it, and are lowered like any others. */
static void open_control(Sweep *sweep, const Node *node) {
    for (int i = 0; i < node->results.count; i++) {
        const Value *old = node->results.items[i];
        Value *value = sweep_use(sweep, control_yield(node, i));
        if (!old->is_scalar) {
            value = GRAPH_CALL(sweep->to, "clone", arg_value(value));
            value_copy_identity(value, old);
        }
        sweep->map[old->id] = value;
    }
}

typedef struct Running {
    Sweep sweep;
    const SweepPlan *plan;
} Running;

static void visit_all(Graph *to, void *context) {
    Running *running = context;
    Sweep *sweep = &running->sweep;
    VEC_EACH(node, sweep->from->nodes) {
        sweep->node = *node;
        const SweepPlan *plan = running->plan;
        if (node_is_control(*node))
            (plan->visit_control ? plan->visit_control : open_control)(sweep, *node);
        else
            plan->visit(sweep, *node);
        label_new_nodes(sweep, *node);
    }
    sweep->node = NULL;
    VEC_EACH(output, sweep->from->outputs)
        VEC_PUSH(&to->arena, to->outputs, *output ? sweep_final_use(sweep, *output) : NULL);
    VEC_EACH(update, sweep->from->updates)
        VEC_PUSH(
            &to->arena, to->updates,
            (Update){sweep_mapped(update->input, sweep), sweep_final_use(sweep, update->contents)});
    if (running->plan->finish)
        running->plan->finish(sweep);
}

bool sweep_run(Lowering *lowering, const SweepPlan *plan) {
    Graph *from = lowering->graph, *to = graph_new_like(from);
    to->is_lowered = true;
    Running running = {
        {lowering, from, to, .use = plan->use ? plan->use : sweep_mapped, .state = plan->state},
        plan};
    Sweep *sweep = &running.sweep;
    sweep->map = ARENA_NEW(&sweep->scratch, Value *, from->values.count);
    sweep->removed_by = ARENA_NEW(&sweep->scratch, const char *, from->values.count);
    bool ok = graph_try(to, visit_all, &running, lowering->diag);
    for (int id = 0; ok && id < lowering->source->values.count; id++)
        if (lowering->of_source[id])
            lowering->of_source[id] = sweep->map[lowering->of_source[id]->id];
    lowering->graph = ok ? to : from;
    graph_release(ok ? from : to);
    arena_release(&sweep->scratch);
    return ok || diag_prefix(lowering->diag, "in the %s pass: ", pass_names[lowering->pass]);
}
