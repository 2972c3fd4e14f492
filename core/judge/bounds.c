#include "judge/bounds.h"

#include <math.h>

static void describe_mismatch(Finding *finding, const Tensor *got, const Tensor *expected) {
    Text text = {0};
    text_puts(&text, got ? "its type is " : "it is missing");
    if (got)
        tensor_print_type(&text, got);
    text_puts(&text, ", where ");
    tensor_print_type(&text, expected);
    snprintf(finding->mismatch, sizeof finding->mismatch, "%s is right", text.chars);
    text_free(&text);
}

bool finding_compare(Finding *finding, const Value *value, Moment moment, const Tensor *got,
                     const Tensor *expected, const Tensor *bounds, Diag *d) {
    *finding = (Finding){value, moment};
    if (got && tensor_same_type(got, expected))
        return compare_tensors(got, expected, bounds, &finding->comparison, d) &&
               finding->comparison.wrong > 0;
    describe_mismatch(finding, got, expected);
    return true;
}

const Tensor *recording_tensor(const Recording *run, const Value *value, Moment moment) {
    if (moment == AT_ITS_LINE)
        return run->values[value->id].tensor;
    bool is_final = moment == AS_FINAL_CONTENTS || moment == AS_STRAY_WRITE;
    for (int i = 0; !is_final && i < run->output_count; i++)
        if (value->graph->outputs.items[i] == value)
            return run->outputs[i];
    return run->finals[value->id];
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
    Recording *run;
    bool *is_result; /* by value id: an output's memory, or an input that is written to */
} Walker;

/* A few elements that noise has tipped over an edge are not worth a look. */
static FarValue far_value(const Finding *candidate, const Counts *counts) {
    const double least_misfit = 0x1p-9 * 0x1p-9, fewest_suspects = 32; /* for each element */
    double all = (double)candidate->comparison.count;
    bool is_gross = 64 * counts->gross >= all || 2 * counts->blind >= all;
    bool is_broad =
        counts->suspect >= fmax(all / 8, fewest_suspects) && counts->misfit > least_misfit * all;
    return (FarValue){candidate->value, candidate->moment, is_gross ? (int64_t)counts->gross : 0,
                      is_broad ? counts->misfit : 0};
}

static void note_pass(Walker *t, const Finding *candidate, const Measure *m) {
    Judgement *j = t->judgement;
    const Value *value = candidate->value;
    if (m->leniency > j->leniency.share)
        j->leniency = (Leniency){m->leniency, value, j->leniency.open};
    j->leniency.open += (int64_t)m->counts.open;
    j->is_inexact |= m->counts.differing > 0;
    j->has_nonfinite |= candidate->moment == AS_OUTPUT && m->counts.nonfinite > 0;
    if (j->is_suspect)
        j->is_suspect[value->id] |= m->counts.suspect > 0;
    if (t->is_result[value->root->id] && candidate->comparison.error > j->furthest.comparison.error)
        j->furthest = *candidate;
    FarValue far = far_value(candidate, &m->counts);
    if (far.gross > 0 || far.misfit > 0)
        VEC_PUSH(&t->run->arena, j->far_values, far);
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

/* The whole finding, with its pattern. That needs the reference's elements on the host. */
static bool is_wrong_in_detail(Walker *t, Finding *finding, const Tensor *got) {
    ScopedTensor *expected = ref_read(t->ref, finding->value, t->diag);
    ScopedTensor *bounds = expected ? ref_read_bounds(t->ref, finding->value, t->diag) : NULL;
    bool is_wrong = bounds && finding_compare(finding, finding->value, finding->moment, got,
                                              expected, bounds, t->diag);
    if (!bounds || !t->judgement->profile)
        return is_wrong;
    add_to_profile(t, finding, got, expected, bounds);
    return *finding->mismatch;
}

enum { MOST_FOR_PATTERN = 1 << 16 };

typedef enum { ADOPTED, IGNORED, ENDED } Outcome;

/* A value from the forward pass has been judged there, with more in view. Here the reference may
 * only fail to follow it, or it may have been taken for another. */
static Outcome check(Walker *t, const Value *value, Moment moment, const Tensor *got) {
    Judgement *j = t->judgement;
    const Observation *seen =
        moment == AT_ITS_LINE ? &t->run->values[value->id] : &(Observation){0};
    Finding candidate = {value, moment};
    Measure m = {.counts = {.wrong = 1, .far = 1}};
    bool has_type = got && tensor_has_type_of(got, value);
    if (has_type && !ref_measure(t->ref, value, got, &m, t->diag))
        return ENDED;
    if (j->misfits && has_type)
        j->misfits[value->id] += m.counts.misfit;
    if (seen->has_passed)
        return m.counts.far > 0 && m.counts.wrong > 0 ? IGNORED : ADOPTED;
    if (m.counts.wrong > 0 && seen->is_guessed && j->is_doubted) {
        j->is_doubted[value->id] = true;
        return IGNORED;
    }
    if (m.counts.wrong > 0 && j->goes_on)
        return has_type ? ADOPTED : IGNORED;
    if (m.counts.wrong > 0 && j->omits_pattern && has_type && got->count > MOST_FOR_PATTERN) {
        j->finding = (Finding){value, moment, comparison_of(got, &m)};
        return ENDED;
    }
    if (m.counts.wrong > 0) {
        if (is_wrong_in_detail(t, &candidate, got))
            j->finding = candidate;
        return j->finding.value || t->diag->failure ? ENDED : ADOPTED;
    }
    candidate.comparison = comparison_of(got, &m);
    note_pass(t, &candidate, &m);
    if (j->profile)
        VEC_PUSH(&j->profile->arena, j->profile->measures, candidate);
    return ADOPTED;
}

static bool node_passes(Walker *t, const Node *node) {
    VEC_EACH(result, node->results) {
        const Value *value = *result;
        const Observation *seen = &t->run->values[value->id];
        const bool *is_trusted = t->judgement->is_trusted;
        Outcome outcome = !seen->tensor ? IGNORED
                          : is_trusted && is_trusted[value->id]
                              ? ADOPTED
                              : check(t, value, AT_ITS_LINE, seen->tensor);
        bool owns_contents = !node->input && (!value_is_view(value) || node->op->functional);
        if (outcome == ENDED ||
            (outcome == ADOPTED && owns_contents &&
             !ref_adopt(t->ref, value, seen->tensor, seen->is_read_as_stored, t->diag)))
            return false;
    }
    return true;
}

static bool stays_on_path(Walker *t, const Node *node) {
    if (!node->is_choice || t->run->has_fixed_path)
        return true;
    Judgement *j = t->judgement;
    ScopedTensor *way = ref_read(t->ref, node_result(node), t->diag);
    ScopedTensor *bound = way ? ref_read_bounds(t->ref, node_result(node), t->diag) : NULL;
    if (!bound)
        return false;
    bool may_tip = tensor_get(bound, 0).re > 0;
    j->has_left_path = !may_tip && tensor_get(way, 0).integer != node->way;
    if (j->has_left_path || (may_tip && !j->tipped_choice))
        j->tipped_choice = node;
    return !j->has_left_path;
}

static void check_results(Walker *t, const Graph *graph, const Recording *run) {
    for (int i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i] &&
            check(t, graph->outputs.items[i], AS_OUTPUT, run->outputs[i]) == ENDED)
            return;
    for (int id = 0; id < graph->values.count; id++)
        if (run->finals[id] &&
            check(t, graph->values.items[id], AS_FINAL_CONTENTS, run->finals[id]) == ENDED)
            return;
}

/* It comes before all else, since it spoils whatever reads that input later. */
static bool check_stray_write(const Graph *graph, const Recording *run, Finding *finding, Diag *d) {
    const Value *input = graph->values.items[run->stray.value];
    const Tensor *data = input->node->input->data.tensor;
    Tensor *no_bounds = tensor_new(F64, data->rank, data->shape, d);
    if (no_bounds)
        finding_compare(finding, input, AS_STRAY_WRITE, run->finals[input->id], data, no_bounds, d);
    finding->writer = run->stray.node >= 0 ? graph->nodes.items[run->stray.node] : NULL;
    tensor_release(no_bounds);
    return !d->failure;
}

RefOptions options_to_judge(Host *host, const Recording *run) {
    return (RefOptions){.tracks_bounds = true,
                        .product_error = run ? run->product_error : 0,
                        .uses_gpu_libraries = run && run->uses_gpu_libraries,
                        .lacks_cudnn = run && run->lacks_cudnn,
                        .flushes_subnormals = run && run->flushes_subnormals,
                        .has_rough_functions = run && run->has_rough_functions,
                        .stays_on_host = run && run->is_judged_on_host,
                        .opaque = &host->opaque,
                        .draws = run ? run->draws : NULL};
}

/* The name of a library's kernel is qualified, as in torch.ops.aten.mm. */
static const bool *generated_nodes(const Recording *run, Arena *arena) {
    bool *is_generated = ARENA_NEW(arena, bool, run->graph->nodes.count);
    VEC_EACH(node, run->graph->nodes) {
        bool has_library = false, has_generated = false;
        VEC_EACH(result, (*node)->results) {
            const char *kernel = run->values[(*result)->id].kernel;
            has_library |= kernel && strchr(kernel, '.');
            has_generated |= kernel && *kernel;
        }
        is_generated[(*node)->id] = has_generated && !has_library;
    }
    return is_generated;
}

/* False if the walk must be made again, on the host. */
static bool walk(Host *host, Recording *run, Judgement *judgement, Diag *d) {
    const Graph *graph = run->graph;
    Finding *finding = &judgement->finding;
    *judgement = (Judgement){judgement->may_skip_half_rounding,
                             judgement->is_trusted,
                             judgement->is_suspect,
                             judgement->is_doubted,
                             judgement->profile,
                             judgement->misfits,
                             judgement->omits_pattern,
                             judgement->goes_on};
    Arena scratch = {0};
    bool *is_shown = ARENA_NEW(&scratch, bool, graph->values.count);
    for (int id = 0; id < graph->values.count; id++)
        is_shown[id] = run->values[id].tensor != NULL;
    RefOptions options = options_to_judge(host, run);
    options.wanted = is_shown;
    options.is_generated = generated_nodes(run, &scratch);
    options.may_skip_half_rounding = judgement->may_skip_half_rounding;
    Walker t = {ref_begin(graph, &options), judgement, d, run,
                graph_mutated_inputs(graph, &scratch)};
    VEC_EACH(output, graph->outputs)
        if (*output)
            t.is_result[(*output)->root->id] = true;
    const Node *node;
    while (ref_step(t.ref, &node, d) && node_passes(&t, node) && stays_on_path(&t, node))
        continue;
    if (!d->failure && !finding->value && !judgement->has_left_path)
        check_results(&t, graph, run);
    bool needs_host = d->failure == FAIL_UNAVAILABLE && ref_needs_host(t.ref);
    ref_end(t.ref);
    arena_release(&scratch);
    return !needs_host;
}

bool check_bounds(Host *host, Recording *run, Judgement *judgement, Diag *d) {
    if (run->stray.has_happened)
        return check_stray_write(run->graph, run, &judgement->finding, d);
    if (!walk(host, run, judgement, d)) {
        host_note(host, "the reference goes on without the GPU, and more slowly: %s", d->message);
        diag_clear(d);
        run->is_judged_on_host = true;
        walk(host, run, judgement, d);
    }
    return !d->failure;
}
