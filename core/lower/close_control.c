/* close_control.c: for a compiler that has control flow of its own, a control node becomes an
 * opaque one of the same name, whose arguments have the names of its regions. */
#include "lower/portable.h"

#include "ir/control.h"
#include "lower/sweep.h"

static bool is_plain_region(const Region *region) {
    VEC_EACH(value, region->graph->values)
        if (((*value)->is_scalar && (*value)->node->input) || (*value)->is_found ||
            (*value)->node->found_sizes.count || (*value)->node->op->flags & OP_RANDOM)
            return false;
    VEC_EACH(output, region->graph->outputs)
        if (!*output || (*output)->is_scalar)
            return false;
    return true;
}

/* A region is lowered once, for the types of its parameters. */
static bool keeps_its_types(const Run *run) {
    for (int i = 0; run && run->region && i < run->arguments.count; i++)
        if (!value_same_type(run->arguments.items[i], run->region->graph->values.items[i]))
            return false;
    return true;
}

static bool chooses_by_tensor(const Node *node) {
    return node->args[0].kind == ARG_REGION ||
           (node->args[0].kind == ARG_VALUE && !node->args[0].value->is_scalar);
}

bool control_can_close(const Graph *graph, const bool *shown) {
    ScopedArena arena = {0};
    NodeList nodes = graph_all_nodes(graph, &arena);
    bool can = true, has_any = false;
    VEC_EACH(item, nodes) {
        const Node *node = *item;
        can &= keeps_its_types(node->run);
        VEC_EACH(result, node->results)
            can &= !(shown && node->run && shown[(*result)->id]);
        if (!node_is_control(node))
            continue;
        RegionList regions = {0};
        regions_gather(&regions, node, &arena);
        VEC_EACH(region, regions)
            can &= is_plain_region(*region);
        can &= chooses_by_tensor(node) && !node_regions_write(node);
        has_any = true;
    }
    return can && has_any;
}

static Arg with_region_names(Arena *arena, Arg arg) {
    if (arg.kind == ARG_REGION)
        return arg_string(arena_strdup(arena, arg.region->name));
    if (arg.kind != ARG_LIST)
        return arg;
    Arg *items = ARENA_NEW(arena, Arg, arg.count);
    for (int i = 0; i < arg.count; i++)
        items[i] = with_region_names(arena, arg.items[i]);
    return arg_list(items, arg.count);
}

static void close_node(Sweep *sweep, const Node *node) {
    if (node->run)
        return;
    Arena *arena = &sweep->to->arena;
    int count = node->op->params.count - 2; /* the last two hold values of its runs */
    Arg *args = ARENA_NEW(arena, Arg, count);
    const char *keywords[MAX_PARAMS];
    for (int i = 0; i < count; i++) {
        keywords[i] = node->op->params.items[i].name;
        args[i] = arg_copy(arena, with_region_names(arena, node->args[i]), sweep_mapped, sweep);
    }
    ResultType *types = ARENA_NEW(arena, ResultType, node->results.count);
    for (int i = 0; i < node->results.count; i++)
        types[i] =
            (ResultType){node->results.items[i]->dtype, false, value_shape(node->results.items[i])};
    const Node *closed = graph_add_opaque(sweep->to, op_opaque(node->op->name, keywords, count),
                                          args, types, node->results.count);
    for (int i = 0; i < node->results.count; i++) {
        sweep->map[node->results.items[i]->id] = closed->results.items[i];
        value_set_name(closed->results.items[i], node->results.items[i]->name);
    }
}

static void visit(Sweep *sweep, const Node *node) {
    if (!node->run)
        sweep_keep(sweep, node);
}

bool control_close(Lowering *lowering) {
    return sweep_run(lowering, &(SweepPlan){visit, .visit_control = close_node});
}
