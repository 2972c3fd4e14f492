#include "judge/aliasing.h"

#include "ir/control.h"

/* Whose views tgdb does not know, or does not model. */
static bool has_unknown_sharing(const Value *value) {
    const Value *root = value->root;
    const Input *input = root->node->input;
    return root->is_write_protected || node_prim(root->node) == P_OPAQUE ||
           node_is_control(root->node) || (input && input->role == ROLE_CONST);
}

static int64_t last_place(const Layout *layout) {
    int64_t last = layout->offset;
    for (int dim = 0; dim < layout->rank; dim++)
        last += (layout->shape[dim] - 1) * layout->strides[dim];
    return last;
}

/* Would a write to `a` show in `b`, which has elements? */
static bool overlap(const Value *a, const Value *b) {
    if (!a || a->root != b->root || value_count(a).value == 0)
        return false;
    Layout written = value_layout(a), read = value_layout(b);
    if (written.offset == read.offset)
        return true;
    int64_t first = written.offset, last = last_place(&written);
    if (read.offset > last || last_place(&read) < first)
        return false;
    ScopedArena arena = {0};
    bool *is_written = ARENA_NEW(&arena, bool, last - first + 1);
    WALK(walk, &written, 1)
        is_written[walk.at[0] - first] = true;
    WALK(walk, &read, 1)
        if (walk.at[0] >= first && walk.at[0] <= last && is_written[walk.at[0] - first])
            return true;
    return false;
}

/* Outputs that only lie side by side in one buffer are as good as separate. */
static int expected_owner(const Graph *graph, int place) {
    const Value *output = graph->outputs.items[place];
    if (output->root->node->input)
        return output->root->id;
    int first = 0;
    while (first < place && !overlap(graph->outputs.items[first], output))
        first++;
    return -1 - first;
}

static const Value *owner_value(const Graph *graph, int owner) {
    return owner >= 0 ? graph->values.items[owner] : graph->outputs.items[-1 - owner];
}

static void describe_owner(Text *out, const Graph *graph, int owner, int place) {
    const Value *value = owner_value(graph, owner);
    if (owner == -1 - place)
        text_puts(out, "is new");
    else if (owner >= 0 && value->node->input->is_implicit)
        text_printf(out, "shares memory with the input '%s'",
                    value_name(graph->values.items[owner + 1]));
    else
        text_printf(out, "shares memory with the %s '%s'", owner >= 0 ? "input" : "output",
                    value_name(value));
}

bool find_wrong_aliasing(const Recording *run, Finding *finding) {
    const Graph *graph = run->graph;
    for (int place = 0; run->owners && place < graph->outputs.count; place++) {
        const Value *output = graph->outputs.items[place];
        if (!output || output->is_scalar || value_count(output).value == 0 ||
            has_unknown_sharing(output))
            continue;
        int got = run->owners[place], expected = expected_owner(graph, place);
        if (got == expected || has_unknown_sharing(owner_value(graph, got)))
            continue;
        Text text = {0};
        describe_owner(&text, graph, got, place);
        text_puts(&text, ", where in the reference it ");
        describe_owner(&text, graph, expected, place);
        *finding = (Finding){output, AS_ALIAS};
        snprintf(finding->mismatch, sizeof finding->mismatch, "it %s", text.chars);
        text_free(&text);
        return true;
    }
    return false;
}
