/* simplify.c: algebra on primitives. Every rule here is exact: it changes no bit. */
#include "base/map.h"
#include "ir/build.h"
#include "lower/sweep.h"

/* `x` holds the operands as already simplified. NULL: no match. */
typedef Value *Simplifier(const Node *node, Value *const *x);

static Value *made_by(const Value *value, Prim prim) {
    return node_prim(value->node) == prim ? value->node->operands.items[0] : NULL;
}

static Value *shaped_like(const Node *node, Value *value) {
    Shape shape = value_shape(node_result(node));
    return t_expand(value, &shape);
}

/* Nothing writes to memory any more, so a copy is as good as its original. */
static Value *drop_copy(const Node *node, Value *const *x) {
    (void)node;
    return x[0];
}

static Value *cancel_double_neg(const Node *node, Value *const *x) {
    return made_by(x[0], node_prim(node));
}

static bool is_constant(const Value *value, double number) {
    return node_prim(value->node) == P_CONST && arg_is(value->node->args[0], number);
}

static Value *drop_factor_one(const Node *node, Value *const *x) {
    if (is_constant(x[1], 1))
        return x[0];
    return node_prim(node) == P_MUL && is_constant(x[0], 1) ? x[1] : NULL;
}

/* For floats only -0.0 is neutral: -0.0 + 0.0 is +0.0. */
static Value *drop_added_zero(const Node *node, Value *const *x) {
    (void)node;
    double zero = dtype_is_integral(x[0]->dtype) ? 0.0 : -0.0;
    return is_constant(x[1], zero) ? x[0] : is_constant(x[0], zero) ? x[1] : NULL;
}

/* Only there and back through a wider dtype; a trip through a narrower one rounds. */
static Value *cancel_widening(const Node *node, Value *const *x) {
    Value *original = made_by(x[0], P_CAST);
    bool is_lossless = original && original->dtype == node_result(node)->dtype &&
                       dtype_holds(x[0]->dtype, original->dtype);
    return is_lossless ? original : NULL;
}

static Value *take_complex_apart(const Node *node, Value *const *x) {
    if (!made_by(x[0], P_COMPLEX))
        return NULL;
    return shaped_like(node, x[0]->node->operands.items[node->args[1].flag]);
}

static Value *drop_idle_choice(const Node *node, Value *const *x) {
    const Value *first = node->operands.items[1], *second = node->operands.items[2];
    return made_by(first, P_COPY) == second || first == second ? shaped_like(node, x[1]) : NULL;
}

static Value *merge_reshapes(const Node *node, Value *const *x) {
    Value *original = made_by(x[0], P_RESHAPE);
    Shape shape = value_shape(node_result(node));
    return original ? t_reshape(original, &shape) : NULL;
}

static Value *merge_views(const Node *node, Value *const *x) {
    Value *original = made_by(x[0], P_VIEW);
    if (!original)
        return NULL;
    const Node *inner = x[0]->node;
    ViewMap map = {value_shape(node_result(node))};
    for (int from = 0; from < original->rank; from++) {
        map.start[from] = inner->args[2].items[from].size;
        for (int middle = 0; middle < x[0]->rank; middle++) {
            Size step = view_step(inner, middle, from);
            map.start[from] =
                size_add(map.start[from], size_mul(node->args[2].items[middle].size, step));
            for (int to = 0; to < map.shape.rank; to++)
                map.step[to][from] =
                    size_add(map.step[to][from], size_mul(view_step(node, to, middle), step));
        }
    }
    return t_view(original, &map);
}

static const struct {
    Rule rule;
    Prim prims[2];
    Simplifier *apply;
} algebra[] = {
    {{"drop-copy", false, "copy(x) to x"}, {P_COPY}, drop_copy},
    {{"cancel-double-neg", false, "neg(neg(x)) and not(not(x)) to x"},
     {P_NEG, P_NOT},
     cancel_double_neg},
    {{"drop-factor-one", false, "x * 1 and x / 1 to x"}, {P_MUL, P_DIV}, drop_factor_one},
    {{"drop-added-zero", false, "x + 0 to x for integers, and x + -0.0 for floats"},
     {P_ADD},
     drop_added_zero},
    {{"cancel-widening", false, "a cast to a wider dtype and back, to x"},
     {P_CAST},
     cancel_widening},
    {{"take-complex-apart", false, "a part of complex(a, b) to a or b"},
     {P_PART},
     take_complex_apart},
    {{"drop-idle-choice", false, "where(c, x, x) to x"}, {P_WHERE}, drop_idle_choice},
    {{"merge-reshapes", false, "two reshapes to one"}, {P_RESHAPE}, merge_reshapes},
    {{"merge-views", false, "two views to one"}, {P_VIEW}, merge_views},
};

enum { SHARE_EQUAL, REMOVE_UNUSED };

static const Rule other_rules[] = {
    {"share-equal-nodes", false, "uses one of two nodes that compute the same thing"},
    {"remove-unused", false, "drops every node that no result needs"},
};

static bool try_algebra(Sweep *sweep, const Node *node) {
    for (int i = 0; i < COUNT_OF(algebra); i++) {
        Prim prim = node_prim(node);
        if ((algebra[i].prims[0] != prim && algebra[i].prims[1] != prim) ||
            !lowering_allows(sweep->lowering, &algebra[i].rule, node->source))
            continue;
        Value *x[] = {sweep_use(sweep, node->operands.items[0]),
                      sweep_use(sweep, VEC_LAST(node->operands))};
        Value *simpler = algebra[i].apply(node, x);
        if (simpler) {
            sweep_replace(sweep, &algebra[i].rule, (ValueList){&simpler, 1});
            return true;
        }
    }
    return false;
}

/* Constants are not shared, so they count by their number and dtype. */
static void append_key(Text *key, Sweep *sweep, Arg arg) {
    Size identity = size_of(0);
    const Value *operand = arg.kind == ARG_VALUE ? sweep_use(sweep, arg.value) : NULL;
    text_append(key, &(char){(char)arg.kind}, 1);
    if (operand && node_prim(operand->node) == P_CONST)
        append_key(key, sweep, arg_list(operand->node->args, 2));
    else if (operand)
        identity = size_of(operand->id + 1);
    else if (arg.kind == ARG_LIST)
        identity = size_of(arg.count);
    else if (arg.kind == ARG_INT)
        identity = arg.size;
    else
        arg_print(key, arg);
    text_append(key, (const char *)&identity, sizeof identity);
    for (int i = 0; arg.kind == ARG_LIST && i < arg.count; i++)
        append_key(key, sweep, arg.items[i]);
}

typedef struct Seen {
    Map nodes;
    Text key;
} Seen;

static void keep_or_share(Sweep *sweep, const Node *node) {
    Seen *seen = sweep->state;
    text_truncate(&seen->key, 0);
    text_puts(&seen->key, node->op->name);
    append_key(&seen->key, sweep, arg_list(node->args, node->op->params.count));
    Value *equal = map_get_bytes(&seen->nodes, seen->key.chars, seen->key.length);
    if (equal && lowering_allows(sweep->lowering, &other_rules[SHARE_EQUAL], node->source))
        sweep_replace(sweep, &other_rules[SHARE_EQUAL], (ValueList){&equal, 1});
    else
        map_put_bytes(&seen->nodes, &sweep->scratch, seen->key.chars, seen->key.length,
                      node_result(sweep_keep(sweep, node)));
}

/* Constants cost nothing, and sharing one would tie a kernel to a stranger's source node. */
static void simplify_node(Sweep *sweep, const Node *node) {
    Prim prim = node_prim(node);
    if (prim == COMPOSITE || prim == P_INPUT || prim == P_OPAQUE || node->operands.count == 0)
        sweep_keep(sweep, node);
    else if (!try_algebra(sweep, node))
        keep_or_share(sweep, node);
}

static void keep_if_live(Sweep *sweep, const Node *node) {
    const bool *is_live = sweep->state;
    if (is_live[node->id])
        sweep_keep(sweep, node);
    else
        sweep_bind(sweep, &other_rules[REMOVE_UNUSED], (ValueList){0});
}

static bool remove_unused(Lowering *lowering) {
    ScopedArena scratch = {0};
    bool *is_live = lowering_live_nodes(lowering, &scratch), has_unused = false, ok = true;
    for (int id = 0; id < lowering->graph->nodes.count; id++)
        has_unused |= !is_live[id];
    if (has_unused && lowering_decide(lowering, &other_rules[REMOVE_UNUSED], "the graph", NULL))
        ok = sweep_run(lowering, &(SweepPlan){keep_if_live, .state = is_live});
    return ok;
}

/* A user's rule in this pass may build composite ops, which the later passes do not know. */
static bool decompose_leftovers(Lowering *lowering) {
    VEC_EACH(node, lowering->graph->nodes)
        if (node_prim(*node) == COMPOSITE)
            return decompose_pass.run(lowering);
    return true;
}

static bool run(Lowering *lowering) {
    Seen seen = {0};
    bool ok = decompose_leftovers(lowering) &&
              sweep_run(lowering, &(SweepPlan){simplify_node, .state = &seen});
    text_free(&seen.key);
    return ok && remove_unused(lowering);
}

static const Rule *rule_at(int index) {
    if (index < COUNT_OF(algebra))
        return &algebra[index].rule;
    index -= COUNT_OF(algebra);
    return index < COUNT_OF(other_rules) ? &other_rules[index] : NULL;
}

const PassInfo simplify_pass = {run, rule_at, "applies exact algebra, and removes what is unused"};
