#include "ir/control.h"

#include "ir/define.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#ifndef MOST_NODES /* the fuzzer of the parsers has less patience with an endless loop */
#define MOST_NODES (1 << 19)
#endif

/* All control ops are described by these, of which each has some. */
typedef struct Control {
    Call call;
    Arg selector, test;
    Arg bodies; /* a list; a cond's false branch comes first */
    Arg carried, xs, operands;
    bool is_loop;
    Size length; /* of xs */
    VEC(Run *) runs;
    const Run *own_work;
    ValueList results, choices;
} Control;

static Control control_of(Graph *graph, const Op *op, const Arg *args) {
    Control k = {{graph, op, args}};
    const Call *c = &k.call;
    Arg none = arg_list(NULL, 0);
    k.selector = arg_named_or(c, "pred", arg_named_or(c, "index", ARG_NOTHING));
    k.test = arg_named_or(c, "cond_fn", ARG_NOTHING);
    k.carried = arg_named_or(c, "carried", arg_named_or(c, "init", none));
    k.xs = arg_named_or(c, "xs", none);
    k.operands = arg_named(c, "operands");
    k.is_loop = k.test.kind == ARG_REGION || param_place(c, "xs") >= 0;
    k.bodies = arg_named_or(c, "branches", arg_list(&args[k.test.kind == ARG_REGION], 1));
    if (param_place(c, "pred") >= 0)
        k.bodies = arg_copy(&graph->arena, arg_list((Arg[]){args[2], args[1]}, 2), NULL, NULL);
    return k;
}

static void type_region(const Call *c, int place, Parameters *parameters) {
    (void)place;
    Control k = control_of(c->graph, c->op, c->arg);
    parameters_add_like(parameters, c->graph, k.carried, 0);
    parameters_add_like(parameters, c->graph, k.xs, 1);
    parameters_add_like(parameters, c->graph, k.operands, 0);
}

static bool are_alike(const Value *a, const Value *b) {
    return a->dtype == b->dtype && a->is_scalar == b->is_scalar;
}

static void check_body(const Control *k, const Region *body) {
    const Call *c = &k->call;
    const Graph *own = body->graph, *first = k->bodies.items[0].region->graph;
    require(c, own->outputs.count == first->outputs.count, "%s and %s differ in how many outputs",
            first->region->name, body->name);
    require(c, own->outputs.count >= k->carried.count, "%s needs an output for each carried value",
            body->name);
    for (int i = 0; i < own->outputs.count; i++) {
        const Value *output = own->outputs.items[i];
        require(c, output, "an output of %s is none", body->name);
        const Value *model = i < k->carried.count ? own->values.items[i] : first->outputs.items[i];
        require(c, are_alike(output, model), "'%s' of %s is %s, where '%s' is %s",
                value_name(output), body->name, value_type_text(output), value_name(model),
                value_type_text(model));
        require(c,
                !k->is_loop || i < k->carried.count ||
                    (!output->is_scalar && output->rank < MAX_RANK),
                "cannot stack '%s', which is %s", value_name(output), value_type_text(output));
    }
}

static void check_choice(const Call *c, const Value *choice) {
    require(c, choice && value_count(choice).value == 1, "needs one element to choose by, not %s",
            choice ? value_type_text(choice) : "none");
}

static void check_control(Control *k) {
    const Call *c = &k->call;
    require(c, k->bodies.count > 0, "needs a branch");
    for (int i = 0; i < k->bodies.count; i++)
        check_body(k, k->bodies.items[i].region);
    if (k->selector.kind == ARG_VALUE)
        check_choice(c, k->selector.value);
    if (k->test.kind == ARG_REGION) {
        const Graph *test = k->test.region->graph;
        require(c, test->outputs.count == 1, "%s must have one output", test->region->name);
        check_choice(c, test->outputs.items[0]);
    }
    require(c, param_place(c, "xs") < 0 || k->xs.count > 0, "needs a tensor to go along");
    k->length = k->xs.count ? k->xs.items[0].value->shape[0] : size_of(1);
    for (int i = 0; i < k->xs.count; i++)
        require(c, k->xs.items[i].value->shape[0].value == k->length.value,
                "'%s' has another length than '%s'", value_name(k->xs.items[i].value),
                value_name(k->xs.items[0].value));
}

static Shape stacked_shape(const Value *output, Size length) {
    Shape shape = {output->rank + 1, {length}};
    for (int dim = 0; dim < output->rank; dim++)
        shape.dim[dim + 1] = output->shape[dim];
    return shape;
}

/* In a region there is no data, and the first branch gives the types. */
static Node *add_without_runs(const Control *k) {
    Graph *graph = k->call.graph;
    const Graph *body = k->bodies.items[0].region->graph;
    Node *node = graph_append(graph, k->call.op, k->call.arg);
    for (int i = 0; i < body->outputs.count; i++) {
        const Value *output = body->outputs.items[i];
        bool is_stacked = k->is_loop && i >= k->carried.count;
        Shape shape = is_stacked ? stacked_shape(output, k->length) : value_shape(output);
        DimOrder order = is_stacked ? order_row_major() : value_order(output);
        for (int dim = is_stacked; dim < shape.rank; dim++) /* its symbols may be the body's own */
            shape.dim[dim] = size_of(shape.dim[dim].value);
        node_add_fresh(graph, node, output->dtype, &shape, &order)->is_scalar = output->is_scalar;
    }
    return node;
}

static int *run_count(Graph *graph, const char *region, size_t length) {
    int *count = map_get_bytes(&graph->nesting.run_counts, region, length);
    if (!count) {
        count = ARENA_NEW(&graph->arena, int, 1);
        map_put_bytes(&graph->nesting.run_counts, &graph->arena, region, length, count);
    }
    return count;
}

void control_note_name(Graph *graph, const char *name) {
    const char *dot = name ? strchr(name, '.') : NULL;
    char *end = NULL;
    long number = dot && isdigit((unsigned char)dot[1]) ? strtol(dot + 1, &end, 10) : 0;
    int *count = end && *end == '.' ? run_count(graph, name, (size_t)(dot - name)) : NULL;
    if (count && number > *count && number < INT32_MAX / 2)
        *count = (int)number;
}

const char *control_written_name(const Node *node) {
    const char *name = node_name(node), *dot = strchr(name, '.');
    dot = node->run && dot ? strchr(dot + 1, '.') : NULL;
    return dot ? dot + 1 : name;
}

/* One run of a region, while its nodes are added. */
typedef struct Spelling {
    Graph *graph;
    const char *prefix;
    int number;
    Value **map; /* by the id of a value of the region */
    VEC(struct Found {
        const char *symbol;
        Size size;
    })
    found;
} Spelling;

static Arg spelt_arg(Spelling *s, Arg arg) {
    if (arg.kind == ARG_VALUE)
        return arg_value(s->map[arg.value->id]);
    if (arg.kind == ARG_INT)
        VEC_EACH(found, s->found)
            arg.size = size_replace(arg.size, found->symbol, found->size);
    if (arg.kind != ARG_LIST)
        return arg_copy(&s->graph->arena, arg, NULL, NULL);
    Arg *items = ARENA_NEW(&s->graph->arena, Arg, arg.count);
    for (int i = 0; i < arg.count; i++)
        items[i] = spelt_arg(s, arg.items[i]);
    return arg_list(items, arg.count);
}

static void bind_size(Spelling *s, Size stand_in, Size size) {
    if (size_symbol_name(stand_in))
        VEC_PUSH(&s->graph->arena, s->found, (struct Found){size_symbol_name(stand_in), size});
}

static void bind_value(Spelling *s, const Value *model, Value *value) {
    s->map[model->id] = value;
    if (!value->name && model->name)
        value_set_name(value, arena_printf(&s->graph->arena, "%s%s", s->prefix, model->name));
    if (model->is_found)
        bind_size(s, model->size, value_as_size(value, s->graph));
}

static void spell_node(Spelling *s, const Node *model) {
    Arg *args = ARENA_NEW(&s->graph->arena, Arg, model->op->params.count);
    for (int i = 0; i < model->op->params.count; i++) {
        args[i] = spelt_arg(s, model->args[i]);
        if (model->op->params.items[i].is_seed) /* each run draws other numbers */
            args[i].size = size_offset(args[i].size, (int64_t)s->number << 32);
    }
    const Node *node = graph_add_like(s->graph, model, args, NULL);
    for (int i = 0; i < model->found_sizes.count && i < node->found_sizes.count; i++)
        bind_size(s, model->found_sizes.items[i], node->found_sizes.items[i]);
    for (int i = 0; i < model->results.count; i++)
        bind_value(s, model->results.items[i], node->results.items[i]);
}

static Run *new_run(Control *k, Run run) {
    Arena *arena = &k->call.graph->arena;
    VEC_PUSH(arena, k->runs, arena_copy(arena, &run, 1, sizeof run));
    return VEC_LAST(k->runs);
}

static void require_room(Graph *graph) {
    int most = graph->nesting.most_nodes ? graph->nesting.most_nodes : MOST_NODES;
    graph_require(graph, graph->nodes.count < most, "it has not ended after %d ops", most);
    if (!interrupt_check(graph->diag))
        graph_rethrow(graph);
}

static ValueList run_region(Control *k, const Region *region, int turn, ValueList arguments) {
    Graph *graph = k->call.graph;
    require_room(graph);
    Run *run = new_run(k, (Run){NULL, region, turn, arguments});
    int number = ++*run_count(graph, region->stem, strlen(region->stem));
    Spelling s = {graph, arena_printf(&graph->arena, "%s.%d.", region->stem, number), number,
                  ARENA_NEW(&graph->arena, Value *, region->graph->values.count)};
    graph->nesting.run = run;
    VEC_EACH(node, region->graph->nodes) {
        if ((*node)->input)
            bind_value(&s, node_result(*node), arguments.items[(*node)->id]);
        else
            spell_node(&s, *node);
    }
    graph->nesting.run = k->own_work;
    VEC_EACH(output, region->graph->outputs)
        VEC_PUSH(&graph->arena, run->results, s.map[(*output)->id]);
    return run->results;
}

static Value *named(Value *value, const char *stem) {
    value_set_serial_name(value, stem);
    return value;
}

static void add_values(Graph *graph, ValueList *values, Arg list) {
    for (const Arg *item = list.items; item && item < list.items + list.count; item++)
        VEC_PUSH(&graph->arena, *values,
                 item->kind == ARG_VALUE
                     ? item->value
                     : named(GRAPH_CALL(graph, "mul", *item, arg_bool(true)), "number"));
}

/* Which of `count` ways to go. Of two, anything but 0 takes the second. */
static int choose(Control *k, Arg by, int count, bool is_index) {
    Graph *graph = k->call.graph;
    Value *choice = is_index ? GRAPH_CALL(graph, "clamp", by, arg_int(0), arg_int(count - 1))
                             : GRAPH_CALL(graph, "ne", by, arg_int(0));
    require(&k->call, dtype_is_integral(choice->dtype), "needs an integer index");
    named(choice, "choice");
    int64_t way;
    Nesting *nesting = &graph->nesting;
    if (nesting->path_length > 0) {
        way = *nesting->path++;
        nesting->path_length--;
    } else if (!graph->oracle.read(choice, &way, graph->oracle.context, graph->diag)) {
        graph_rethrow(graph);
    }
    require(&k->call, way >= 0 && way < count, "has no way %" PRId64, way);
    choice->node->is_choice = true;
    VEC_PUSH(&graph->arena, k->choices, choice);
    return choice->node->way = (int)way;
}

static ValueList arguments_of_turn(const Control *k, ValueList operands, int turn) {
    Graph *graph = k->call.graph;
    ValueList arguments = {0};
    VEC_EACH(carried, k->results)
        VEC_PUSH(&graph->arena, arguments, *carried);
    for (int i = 0; i < k->xs.count; i++)
        VEC_PUSH(&graph->arena, arguments,
                 GRAPH_CALL(graph, "select", k->xs.items[i], arg_int(0), arg_int(turn - 1)));
    VEC_EACH(operand, operands)
        VEC_PUSH(&graph->arena, arguments, *operand);
    return arguments;
}

static bool has_turn(Control *k, ValueList operands, int turn) {
    if (k->test.kind != ARG_REGION)
        return turn <= size_fixed(k->length);
    ValueList test = run_region(k, k->test.region, turn, arguments_of_turn(k, operands, turn));
    return choose(k, arg_value(test.items[0]), 2, false);
}

static Value *stacked(const Control *k, const Region *body, int output) {
    Graph *graph = k->call.graph;
    ValueList parts = {0};
    VEC_EACH(run, k->runs)
        if ((*run)->region == body)
            VEC_PUSH(&graph->arena, parts, (*run)->results.items[output]);
    if (parts.count > 0)
        return GRAPH_CALL(graph, "stack", arg_of_values(&graph->arena, parts.items, parts.count));
    const Value *model = body->graph->outputs.items[output];
    Shape shape = stacked_shape(model, size_of(0));
    return GRAPH_CALL(graph, "zeros", arg_of_sizes(&graph->arena, shape.dim, shape.rank),
                      arg_dtype(model->dtype));
}

static void run_loop(Control *k, ValueList operands) {
    Graph *graph = k->call.graph;
    const Region *body = k->bodies.items[0].region;
    add_values(graph, &k->results, k->carried);
    for (int turn = 1; has_turn(k, operands, turn); turn++) {
        ValueList results = run_region(k, body, turn, arguments_of_turn(k, operands, turn));
        for (int i = 0; i < k->carried.count; i++) {
            k->results.items[i] = results.items[i];
            results.items[i]->is_carried = true;
        }
    }
    for (int i = k->carried.count; i < body->graph->outputs.count; i++)
        VEC_PUSH(&graph->arena, k->results, named(stacked(k, body, i), "stacked"));
}

static void run_all(Graph *graph, void *context) {
    Control *k = context;
    graph->nesting.run = k->own_work = new_run(k, (Run){0});
    ValueList operands = {0};
    add_values(graph, &operands, k->operands);
    if (k->is_loop) {
        run_loop(k, operands);
        return;
    }
    bool is_index = param_place(&k->call, "index") >= 0;
    int way = k->selector.kind == ARG_NONE ? 0 : choose(k, k->selector, k->bodies.count, is_index);
    k->results = run_region(k, k->bodies.items[way].region, 0, operands);
}

static void collect_values(Graph *graph, ValueList *values, Arg arg) {
    if (arg.kind == ARG_VALUE)
        VEC_PUSH(&graph->arena, *values, arg.value);
    for (int i = 0; arg.kind == ARG_LIST && i < arg.count; i++)
        collect_values(graph, values, arg.items[i]);
}

/* The oracle would start from the inputs again for each turn, so it is asked to follow. */
static bool try_runs(Control *k) {
    Graph *graph = k->call.graph;
    const Run *outer = graph->nesting.run;
    Oracle plain = graph->oracle;
    bool follows = !outer && plain.follow;
    if (follows) {
        ValueList read = {0};
        collect_values(graph, &read, arg_list(k->call.arg, k->call.op->params.count));
        graph->oracle = plain.follow(graph, read.items, read.count, plain.context);
    }
    bool ok = graph_try(graph, run_all, k, graph->diag);
    if (follows)
        graph->oracle.end(graph->oracle.context);
    graph->oracle = plain;
    graph->nesting.run = outer;
    return ok;
}

static void check_protected(Graph *graph, void *control) {
    (void)graph;
    check_control(control);
}

Node *control_add(Graph *graph, const Op *op, const Arg *given) {
    int yields = op->params.count - 2;
    Arg *args = arena_copy(&graph->arena, given, (size_t)op->params.count, sizeof(Arg));
    args[yields] = args[yields + 1] = arg_list(NULL, 0);
    Control k = control_of(graph, op, args);
    if (!graph_try(graph, check_protected, &k, graph->diag) || (!graph->region && !try_runs(&k))) {
        diag_prefix(graph->diag, "%s: ", op->name);
        graph_rethrow(graph);
    }
    if (graph->region)
        return add_without_runs(&k);
    args[yields] = arg_of_values(&graph->arena, k.results.items, k.results.count);
    args[yields + 1] = arg_of_values(&graph->arena, k.choices.items, k.choices.count);
    Node *node = graph_append(graph, op, args);
    VEC_EACH(result, k.results) {
        Shape shape = value_shape(*result);
        DimOrder order = value_order(*result);
        node_add_fresh(graph, node, (*result)->dtype, &shape, &order)->is_scalar =
            (*result)->is_scalar;
    }
    VEC_EACH(run, k.runs) {
        (*run)->holder = node;
        VEC_PUSH(&graph->arena, node->runs, *run);
    }
    return node;
}

Value *control_yield(const Node *holder, int result) {
    return holder->args[holder->op->params.count - 2].items[result].value;
}

int control_given_operands(const Node *holder) {
    const Arg *own = &holder->args[holder->op->params.count - 2];
    return holder->operands.count - own[0].count - own[1].count;
}

void control_mark_holders(const Node *node, bool *marks) {
    while ((node = node_holder(node)))
        marks[node->id] = true;
}

bool control_holds(const Node *holder, const Node *node) {
    while (node && node_holder(node) != holder)
        node = node_holder(node);
    return node != NULL;
}

void control_follow_path(Graph *copy, const Graph *model) {
    VEC(int) ways = {0};
    VEC_EACH(node, model->nodes)
        if ((*node)->is_choice)
            VEC_PUSH(&copy->arena, ways, (*node)->way);
    copy->nesting.path = ways.items;
    copy->nesting.path_length = ways.count;
}

static void print_run(Text *out, const Run *run) {
    const Node *holder = run->holder;
    bool is_test = holder->args[0].kind == ARG_REGION && holder->args[1].kind == ARG_REGION &&
                   holder->args[0].region == run->region;
    const Node *choice = VEC_LAST(holder->operands)->node;
    if (run->turn)
        text_printf(out, "%sturn %d of ", is_test ? "the test before " : "", run->turn);
    else if (run->region && str_equal(holder->op->name, "cond"))
        text_printf(out, "the %s branch of ", choice->way ? "true" : "false");
    else if (run->region && str_equal(holder->op->name, "switch"))
        text_printf(out, "branch %d of ", choice->way);
    text_printf(out, "the %s %s", holder->op->name, node_name(holder));
}

void control_print_place(Text *out, const Node *node) {
    for (const Run *run = node->run; run; run = run->holder->run) {
        text_puts(out, run == node->run ? "" : ", in ");
        print_run(out, run);
    }
}

static Value *copy_yields(const Call *c) {
    Arg yields = arg_named(c, "yields");
    for (int i = 0; i < yields.count; i++)
        yield(c, yields.items[i].value);
    return NULL;
}

#define ROW(signature)                                                                             \
    { signature "Operand[] operands=[])", copy_yields, OP_CONTROL, 0, type_region }

const OpRow flow_ops[] = {
    ROW("cond(Operand pred, Region true_fn, Region false_fn, "),
    ROW("switch(Operand index, Region[] branches, "),
    ROW("while_loop(Region cond_fn, Region body_fn, Operand[] carried, "),
    ROW("scan(Region combine_fn, Tensor[] init, Tensor[] xs, "),
    ROW("map(Region f, Tensor[] xs, "),
    ROW("invoke_subgraph(Region subgraph, "),
    {0},
};
