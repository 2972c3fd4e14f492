/* functionalize.c: removes mutation, one storage at a time.
 *
 * Each write makes new contents for the whole storage, and a view that is used afterwards is taken
 * again from those. The contents keep the layout of the source, so every value keeps its strides,
 * and ops that look at memory, such as as_strided, still see what they saw. */
#include "ir/build.h"
#include "lower/sweep.h"

enum { REMOVE_MUTATION, RESOLVE_STORAGE };

static const Rule rules[] = {
    {"remove-mutation", true, "turns every write to one storage into new contents for it"},
    {"resolve-storage", true, "spells out an op that sees the memory under its operand"},
};

typedef struct Memory {
    enum { UNDECIDED, FUNCTIONAL, LEFT_ALONE } fate;
    Value *contents; /* NULL before the first write */
    int version;
} Memory;

typedef struct Use {
    Value *value;
    int version;
} Use;

typedef struct State {
    Memory *memory; /* by the id of an old root */
    Use *uses;      /* by old value id */
} State;

static bool same_layout(const Value *a, const Value *b) {
    bool is_same = a->dtype == b->dtype && a->rank == b->rank && size_equal(a->offset, b->offset);
    for (int dim = 0; is_same && dim < a->rank; dim++)
        is_same = size_equal(a->shape[dim], b->shape[dim]) &&
                  (a->shape[dim].value <= 1 || size_equal(a->strides[dim], b->strides[dim]));
    return is_same;
}

static Value *view_like(Value *flat, const Value *old) {
    Shape shape = value_shape(old);
    return t_strided(flat, &shape, old->strides, old->offset);
}

static Value *use(Value *old, void *context) {
    Sweep *sweep = context;
    State *state = sweep->state;
    const Memory *memory = &state->memory[old->root->id];
    Use *known = &state->uses[old->id];
    if (known->version != memory->version) {
        Value *contents = memory->contents;
        *known = (Use){same_layout(old, contents) ? contents : view_like(t_storage(contents), old),
                       memory->version};
    }
    return known->value ? known->value : sweep_mapped(old, sweep);
}

static Value *contents_after_write(Sweep *sweep, const Value *self, Value *written) {
    bool is_whole = size_equal(value_count(self), value_count(self->root));
    if (is_whole && !value_is_view(written) && same_layout(written, self))
        return written;
    if (is_whole && value_is_dense(self)) {
        DimOrder order = value_order(self);
        return t_copy_in_order(written, &order);
    }
    Value *flat = t_storage(use(self->root, sweep));
    Value *addresses = view_like(t_addresses(flat), self);
    return t_scatter(flat, &addresses, written, P_COPY, 0);
}

static void remove_write(Sweep *sweep, const Node *node, Memory *memory) {
    const Value *self = node->args[0].value;
    int count = node->found_sizes.count;
    FoundSizes found = {.sizes = {node->found_sizes.items, count, count}};
    Node *pure = graph_add(sweep->to, node->op->functional, sweep_args(sweep, node), &found);
    Value *written = t_cast(node_result(pure), self->dtype);
    sweep_bind(sweep, &rules[REMOVE_MUTATION], (ValueList){&written, 1});
    memory->contents = contents_after_write(sweep, self, written);
    memory->version++;
}

static bool is_removable_write(Sweep *sweep, const Node *node, Memory *memory) {
    if (node->op->functional && memory->fate == UNDECIDED) {
        const Value *root = node_result(node)->root;
        bool is_allowed = lowering_decide(sweep->lowering, &rules[REMOVE_MUTATION],
                                          node_name(root->node), node->source);
        memory->fate = is_allowed ? FUNCTIONAL : LEFT_ALONE;
    }
    return node->op->functional && memory->fate == FUNCTIONAL;
}

/* A definition may give a view where its op gives a new tensor, which later writes must not share.
 */
static ValueList spelled_out(Sweep *sweep, const Node *node) {
    ValueList results = graph_inline(sweep->to, node, sweep_args(sweep, node));
    const Value *old = node_result(node);
    if (!old->is_scalar && !value_is_view(old) && value_is_view(results.items[0])) {
        DimOrder order = value_order(old);
        results.items[0] = t_copy_in_order(results.items[0], &order);
    }
    return results;
}

static void visit(Sweep *sweep, const Node *node) {
    State *state = sweep->state;
    Memory *memory = &state->memory[node_result(node)->root->id];
    if (is_removable_write(sweep, node, memory)) {
        remove_write(sweep, node, memory);
        return;
    }
    const Rule *resolve = &rules[RESOLVE_STORAGE];
    if (node->op->flags & OP_READS_STORAGE &&
        lowering_allows(sweep->lowering, resolve, node->source))
        sweep_replace(sweep, resolve, spelled_out(sweep, node));
    else
        sweep_keep(sweep, node);
    VEC_EACH(result, node->results)
        state->uses[(*result)->id].version = state->memory[(*result)->root->id].version;
}

static void record_updates(Sweep *sweep) {
    const State *state = sweep->state;
    VEC_EACH(old, sweep->from->values) {
        if (state->memory[(*old)->id].contents && (*old)->node->input)
            VEC_PUSH(&sweep->to->arena, sweep->to->updates,
                     (Update){sweep_mapped(*old, sweep), sweep_final_use(sweep, *old)});
    }
}

static bool run(Lowering *lowering) {
    ScopedArena arena = {0};
    int count = lowering->graph->values.count;
    State state = {ARENA_NEW(&arena, Memory, count), ARENA_NEW(&arena, Use, count)};
    return sweep_run(lowering, &(SweepPlan){visit, record_updates, use, &state});
}

static const Rule *rule_at(int index) {
    return index < COUNT_OF(rules) ? &rules[index] : NULL;
}

const PassInfo functionalize_pass = {run, rule_at, "removes in-place ops"};
