#include "reduce/random_graph.h"

#include "ir/analysis.h"
#include "reduce/random_args.h"
#include "target/reference.h"

enum { MOST_ELEMENTS = 4096, MOST_RESULTS = 8, MOST_OPS_TRIED = 100 };
enum { FREE_TRIES = 6, SNUG_TRIES = 20 }; /* for one op */

typedef struct Generator {
    Sampler sampler;
    int op_count;               /* of the table */
    const Op *op;               /* being tried */
    const Extension *extension; /* or NULL */
} Generator;

/* tgdb's primitives are not PyTorch's, and torch.compile takes no view from `prims`. Some other ops
 * are its private tools, and mean nothing in a user's graph. */
static bool is_for_all_targets(const Op *op) {
    bool is_view = op->flags & (OP_VIEW | OP_FALSE_VIEW);
    return !str_starts_with(op->name, "tg.") && !str_starts_with(op->name, "prims.inductor_") &&
           !str_starts_with(op->name, "quantized_decomposed.") && !strstr(op->name, "int4pack") &&
           !str_is_listed(" lift_fresh _efficientzerotensor zeros_and_scatter ", op->name) &&
           !op->type_region && !(is_view && str_starts_with(op->name, "prims."));
}

static bool has_one_right_answer(const Op *op) {
    return !(op->flags & (OP_UNDEFINED | OP_RANDOM | OP_SCALAR)) &&
           !(str_starts_with(op->name, "_foreach") && op->functional);
}

/* Views and writes are rare in the table, and common in bugs. */
static const Op *random_op(Generator *g) {
    int64_t leaning = random_below(&g->sampler, 8);
    for (;;) {
        const Op *op = op_at((int)random_below(&g->sampler, g->op_count));
        bool is_wanted = leaning < 2    ? op->flags & OP_VIEW
                         : leaning == 2 ? op->functional != NULL
                                        : !op->functional;
        if (is_wanted && is_for_all_targets(op) && has_one_right_answer(op))
            return op;
    }
}

static void add_op(Graph *graph, void *context) {
    Generator *g = context;
    Arguments arguments = {0};
    const Value *first = NULL;
    VEC_EACH(param, g->op->params) {
        Arg arg = random_arg(&g->sampler, g->op, param, first);
        Arg item = arg.kind == ARG_LIST && arg.count > 0 ? arg.items[0] : arg;
        first = !first && item.kind == ARG_VALUE ? item.value : first;
        arguments_add(&arguments, &graph->arena, param->is_keyword ? param->name : NULL, arg);
    }
    const Node *node = graph_call(graph, g->op->name, &arguments, NULL);
    graph_require(graph, node->results.count <= MOST_RESULTS, "too many results");
    graph_require(graph, graph_count_races(graph) == 0, "the result is open");
    VEC_EACH(result, node->results) {
        graph_require(graph, value_count(*result).value <= MOST_ELEMENTS, "too large");
        value_set_name(*result, arena_printf(&graph->arena, "v%d", (*result)->id));
    }
    VEC_EACH(result, node->results)
        if (!(*result)->is_scalar)
            VEC_PUSH(&graph->arena, g->sampler.tensors, *result);
}

/* The first from that place on, in an order that parts the table's neighbours. */
static const Op *op_in_turn(const Generator *g, uint64_t turn) {
    enum { PRIME = 7919 };
    for (;; turn++) {
        const Op *op = op_at((int)(turn % (uint64_t)g->op_count * PRIME % (uint64_t)g->op_count));
        if (is_for_all_targets(op) && has_one_right_answer(op))
            return op;
    }
}

static bool try_op(Generator *g, const Op *op) {
    g->op = op;
    for (int tries = 0; tries < FREE_TRIES + SNUG_TRIES; tries++) {
        Diag refusal;
        diag_clear(&refusal);
        g->sampler.snug_length = tries < FREE_TRIES ? 0 : PICK(&g->sampler, 2, 2, 3);
        if (graph_try(g->sampler.graph, add_op, g, &refusal))
            return true;
    }
    return false;
}

/* What no op reads is an output, so nothing is dead, and the rest may be fused away. */
static void add_outputs(Graph *graph, Sampler *sampler) {
    bool *is_read = ARENA_NEW(&graph->arena, bool, graph->values.count);
    VEC_EACH(node, graph->nodes)
        VEC_EACH(operand, (*node)->operands)
            is_read[(*operand)->id] = true;
    VEC_EACH(value, graph->values)
        if (!(*value)->node->input && !(*value)->node->run && (*value)->name &&
            (!is_read[(*value)->id] || one_in(sampler, 6)))
            VEC_PUSH(&graph->arena, graph->outputs, *value);
    graph_require(graph, graph->outputs.count > 0, "no op fitted");
}

static void add_inputs(Sampler *sampler) {
    random_sizes(sampler);
    if (one_in(sampler, 12))
        random_shared_inputs(sampler);
    else
        for (int count = PICK(sampler, 1, 1, 2); count > 0; count--)
            random_input(sampler);
}

static void add_ops(Generator *g, int64_t left) {
    for (int tried = 0; left > 0 && tried < MOST_OPS_TRIED; tried++)
        left -= try_op(g, tried == 0 && g->extension ? op_in_turn(g, g->extension->turn)
                                                     : random_op(g));
}

static void build(Graph *graph, void *context) {
    Generator *g = context;
    add_inputs(&g->sampler);
    add_ops(g, 2 + random_below(&g->sampler, 9));
    add_outputs(graph, &g->sampler);
}

static void extend(Graph *graph, void *context) {
    Generator *g = context;
    const Graph *start = g->extension->start;
    graph_copy_nodes(graph, start);
    Value *last = graph->values.items[start->outputs.items[0]->id];
    random_sizes_like(&g->sampler, last);
    if (last->node->input)
        random_input(&g->sampler);
    VEC_PUSH(&graph->arena, g->sampler.tensors, last);
    add_ops(g, g->extension->op_count);
    add_outputs(graph, &g->sampler);
}

/* Some graphs fail only on their data, as with an index out of range. */
static Graph *draw(Host *host, Generator *g, Diag *why) {
    while (op_at(g->op_count))
        g->op_count++;
    Graph *graph = g->extension ? graph_new_like(g->extension->start) : graph_new();
    graph->oracle = ref_oracle(&host->opaque);
    g->sampler = (Sampler){g->sampler.seed, g->sampler.counter, graph};
    Recording run = {0};
    bool is_valid = graph_try(graph, g->extension ? extend : build, g, why) &&
                    reference_run(graph, &(Request){0}, &(RefOptions){0}, &run, why);
    recording_free(&run);
    if (!is_valid)
        graph_release(graph);
    return is_valid ? graph : NULL;
}

static bool is_fatal(const Diag *why) {
    return why->failure == FAIL_INTERNAL || why->failure == FAIL_INTERRUPTED;
}

Graph *graph_generate(Host *host, uint64_t seed, Diag *d) {
    Generator g = {{seed}};
    Graph *graph = NULL;
    for (Diag why = {0}; !graph && interrupt_check(d); diag_clear(&why)) {
        graph = draw(host, &g, &why);
        if (is_fatal(&why)) {
            *d = why;
            break;
        }
    }
    return graph;
}

bool graph_extend(Host *host, uint64_t seed, const Extension *extension, Graph **result, Diag *d) {
    Diag why = {0};
    *result = draw(host, &(Generator){{seed}, .extension = extension}, &why);
    if (is_fatal(&why))
        *d = why;
    return !is_fatal(&why);
}
