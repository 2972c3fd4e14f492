/* decompose.c: replaces each composite op by its definition, down to primitives. */
#include "base/map.h"
#include "lower/sweep.h"

static const Rule any_op = {"decompose-OP", true, "replaces the op OP by its definition"};

static const Rule *rule_for(Sweep *sweep, const Op *op) {
    Map *by_op = sweep->state;
    Arena *arena = &sweep->lowering->arena;
    Rule *rule = map_get(by_op, op->name);
    if (!rule) {
        rule = arena_copy(arena, &any_op, 1, sizeof any_op);
        rule->name = arena_printf(arena, "decompose-%s", op->name);
        map_put(by_op, arena, op->name, rule);
    }
    return rule;
}

static void visit(Sweep *sweep, const Node *node) {
    const Rule *rule = node_prim(node) == COMPOSITE ? rule_for(sweep, node->op) : NULL;
    if (rule && lowering_allows(sweep->lowering, rule, node->source))
        sweep_replace(sweep, rule, graph_inline(sweep->to, node, sweep_args(sweep, node)));
    else
        sweep_keep(sweep, node);
}

static bool run(Lowering *lowering) {
    return sweep_run(lowering, &(SweepPlan){visit, .state = &(Map){0}});
}

static const Rule *rule_at(int index) {
    return index == 0 ? &any_op : NULL;
}

const PassInfo decompose_pass = {run, rule_at, "reduces every op to primitives"};
