#include "judge/bounds.h"

#include <math.h>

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
    if (finding->writer)
        return finding->writer;
    const Graph *graph = finding->value->graph;
    bool is_read_at_end = finding->moment == AS_FINAL_CONTENTS || finding->moment == AS_OUTPUT;
    for (int id = graph->nodes.count - 1; is_read_at_end && id > finding->value->node->id; id--) {
        const Node *node = graph->nodes.items[id];
        if (node->op->functional && node_result(node)->root == finding->value->root)
            return node;
    }
    return finding->value->node;
}

typedef struct Walker {
    Ref *ref;
    Judgement *judgement;
    Diag *diag;
    const Recording *run;
} Walker;

static void note_pass(Judgement *judgement, const Value *value, bool is_guess,
                      const Comparison *c) {
    Leniency *leniency = &judgement->leniency;
    if (c->leniency > leniency->share)
        *leniency = (Leniency){c->leniency, value, leniency->open, leniency->of_results};
    if (!is_guess)
        leniency->of_results = fmax(leniency->of_results, c->open ? INFINITY : c->leniency);
    leniency->open += c->open;
    if (judgement->is_suspect)
        judgement->is_suspect[value->id] |= c->is_suspect;
}

/* A later value that seems wrong may only have been taken for another. */
static void add_to_profile(Walker *t, const Finding *finding, const Tensor *got,
                           const Tensor *expected, const Tensor *bounds) {
    enum { MAP_ROWS = 64, MAP_COLUMNS = 128 };
    Profile *profile = t->judgement->profile;
    bool has_wrong_elements = finding->comparison.wrong > 0;
    if (has_wrong_elements && profile->mapped && t->run->values[finding->value->id].is_guessed)
        return;
    VEC_PUSH(&profile->arena, profile->measures, *finding);
    Tensor *errors = has_wrong_elements && !profile->mapped
                         ? tensor_errors(got, expected, bounds, t->diag)
                         : NULL;
    if (errors) {
        profile->mapped = finding->value;
        profile->heat = heat_of(errors, MAP_ROWS, MAP_COLUMNS, &profile->arena);
    }
    tensor_release(errors);
}

/* False once there is a finding or a failure. */
static bool passes(Walker *t, const Value *value, Moment moment, const Tensor *got) {
    Tensor *expected = ref_read(t->ref, value, t->diag);
    Tensor *bounds = expected ? ref_read_bounds(t->ref, value, t->diag) : NULL;
    Finding candidate;
    bool is_wrong = bounds && finding_compare(&candidate, value, moment, got, expected, bounds);
    if (bounds && t->judgement->profile) {
        add_to_profile(t, &candidate, got, expected, bounds);
        is_wrong = *candidate.mismatch;
    }
    bool is_guess = moment == AT_ITS_LINE && t->run->values[value->id].is_guessed;
    if (is_wrong && is_guess && t->judgement->is_doubted) {
        t->judgement->is_doubted[value->id] = true;
        is_wrong = false;
    } else if (is_wrong)
        t->judgement->finding = candidate;
    else if (bounds)
        note_pass(t->judgement, value, is_guess, &candidate.comparison);
    tensor_release(expected);
    tensor_release(bounds);
    return !is_wrong && !t->diag->failure;
}

static bool node_passes(Walker *t, const Node *node, const Recording *run) {
    VEC_EACH(result, node->results) {
        const Value *value = *result;
        const Observation *seen = &run->values[value->id];
        if (!seen->tensor)
            continue;
        if (value != t->judgement->trusted && !passes(t, value, AT_ITS_LINE, seen->tensor))
            return false;
        bool owns_contents = !node->input && (!value_is_view(value) || node->op->functional);
        bool is_doubted = t->judgement->is_doubted && t->judgement->is_doubted[value->id];
        if (owns_contents && !is_doubted &&
            !ref_adopt(t->ref, value, seen->tensor, seen->is_read_as_stored, t->diag))
            return false;
    }
    return true;
}

static void check_results(Walker *t, const Graph *graph, const Recording *run) {
    for (int i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i] &&
            !passes(t, graph->outputs.items[i], AS_OUTPUT, run->outputs[i]))
            return;
    for (int id = 0; id < graph->values.count; id++)
        if (run->finals[id] &&
            !passes(t, graph->values.items[id], AS_FINAL_CONTENTS, run->finals[id]))
            return;
}

/* It comes before all else, since it spoils whatever reads that input later. */
static bool check_stray_write(const Graph *graph, const Recording *run, Finding *finding, Diag *d) {
    const Value *input = graph->values.items[run->stray.value];
    const Tensor *data = input->node->input->data.tensor;
    Tensor *no_bounds = tensor_new(F64, data->rank, data->shape, d);
    if (no_bounds)
        finding_compare(finding, input, AS_STRAY_WRITE, run->finals[input->id], data, no_bounds);
    finding->writer = run->stray.node >= 0 ? graph->nodes.items[run->stray.node] : NULL;
    tensor_release(no_bounds);
    return !d->failure;
}

bool check_bounds(Host *host, const Recording *run, Judgement *judgement, Diag *d) {
    const Graph *graph = run->graph;
    Finding *finding = &judgement->finding;
    *finding = (Finding){0};
    judgement->leniency = (Leniency){0};
    if (run->stray.has_happened)
        return check_stray_write(graph, run, finding, d);
    Arena scratch = {0};
    bool *is_shown = ARENA_NEW(&scratch, bool, graph->values.count);
    for (int id = 0; id < graph->values.count; id++)
        is_shown[id] = run->values[id].tensor != NULL;
    RefOptions options = {.wanted = is_shown,
                          .tracks_bounds = true,
                          .may_skip_half_rounding = judgement->may_skip_half_rounding,
                          .product_error = run->product_error,
                          .opaque = &host->opaque,
                          .draws = run->draws};
    Walker t = {ref_begin(graph, &options), judgement, d, run};
    const Node *node;
    while (ref_step(t.ref, &node, d) && node_passes(&t, node, run))
        continue;
    if (!d->failure && !finding->value)
        check_results(&t, graph, run);
    ref_end(t.ref);
    arena_release(&scratch);
    return !d->failure;
}
