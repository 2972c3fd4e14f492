#include "debug/judge.h"

bool finding_compare(Finding *finding, const Value *value, Moment moment, const Tensor *got,
                     const Tensor *expected, const Tensor *bounds) {
    *finding = (Finding){value, moment};
    if (got && tensor_same_type(got, expected)) {
        finding->comparison = compare_tensors(got, expected, bounds);
        return finding->comparison.wrong > 0;
    }
    Text text = {0};
    text_puts(&text, got ? "its type is " : "it is missing");
    if (got)
        tensor_print_type(&text, got);
    text_puts(&text, ", where ");
    tensor_print_type(&text, expected);
    snprintf(finding->mismatch, sizeof finding->mismatch, "%s is right", text.chars);
    text_free(&text);
    return true;
}

const Node *finding_node(const Finding *finding) {
    const Graph *graph = finding->value->graph;
    bool is_read_at_end = finding->moment == AS_FINAL_CONTENTS || finding->moment == AS_OUTPUT;
    for (int id = graph->nodes.count - 1; is_read_at_end && id > finding->value->node->id; id--) {
        const Node *node = graph->nodes.items[id];
        if (node->op->functional && node_result(node)->root == finding->value->root)
            return node;
    }
    return finding->value->node;
}

typedef struct Trial {
    Ref *ref;
    Finding *finding;
    Diag *diag;
} Trial;

/* False once there is a finding or a failure. */
static bool passes(Trial *t, const Value *value, Moment moment, const Tensor *got) {
    Tensor *expected = ref_read(t->ref, value, t->diag);
    Tensor *bounds = expected ? ref_read_bounds(t->ref, value, t->diag) : NULL;
    Finding candidate;
    bool is_wrong = bounds && finding_compare(&candidate, value, moment, got, expected, bounds);
    if (is_wrong)
        *t->finding = candidate;
    tensor_release(expected);
    tensor_release(bounds);
    return !is_wrong && !t->diag->failure;
}

static bool node_passes(Trial *t, const Node *node, const Run *run) {
    VEC_EACH(result, node->results) {
        const Value *value = *result;
        const Tensor *got = run->values[value->id].tensor;
        bool owns_contents = !node->input && (!value_is_view(value) || node->op->functional);
        if (got && (!passes(t, value, AT_ITS_LINE, got) ||
                    (owns_contents && !ref_adopt(t->ref, value, got, t->diag))))
            return false;
    }
    return true;
}

static void judge_results(Trial *t, const Graph *graph, const Run *run) {
    for (int i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i] &&
            !passes(t, graph->outputs.items[i], AS_OUTPUT, run->outputs[i]))
            return;
    for (int id = 0; id < graph->values.count; id++)
        if (run->finals[id] &&
            !passes(t, graph->values.items[id], AS_FINAL_CONTENTS, run->finals[id]))
            return;
}

bool judge(Host *host, const Graph *graph, const Run *run, bool may_skip_half_rounding,
           Finding *finding, Diag *d) {
    *finding = (Finding){0};
    Arena scratch = {0};
    bool *is_shown = ARENA_NEW(&scratch, bool, graph->values.count);
    for (int id = 0; id < graph->values.count; id++)
        is_shown[id] = run->values[id].tensor != NULL;
    RefOptions options = {.wanted = is_shown,
                          .tracks_bounds = true,
                          .may_skip_half_rounding = may_skip_half_rounding,
                          .opaque = &host->opaque,
                          .draws = run->draws};
    Trial t = {ref_begin(graph, &options), finding, d};
    const Node *node;
    while (ref_step(t.ref, &node, d) && node_passes(&t, node, run))
        continue;
    if (!d->failure && !finding->value)
        judge_results(&t, graph, run);
    ref_end(t.ref);
    arena_release(&scratch);
    return !d->failure;
}
