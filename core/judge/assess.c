#include "judge/assess.h"

#include "ir/define.h"
#include "judge/foreign.h"
#include "judge/localise.h"
#include "target/reference.h"
#include <limits.h>
#include <string.h>

void assessment_free(Assessment *a) {
    recording_free(&a->run);
    text_free(&a->note);
}

bool graph_has_halves(const Graph *graph) {
    VEC_EACH(value, graph->values)
        if (dtype_is_half((*value)->dtype))
            return true;
    return false;
}

static int place_of(const Graph *graph, const Finding *finding) {
    return !finding->value                  ? INT_MAX
           : finding->moment == AT_ITS_LINE ? finding->value->node->id
                                            : graph->nodes.count;
}

/* A buffer may have been taken for the wrong value. If it really is that value, what follows goes
 * wrong sooner from the reference's own than from the buffer. */
static bool is_mistaken(Host *host, const Graph *graph, Recording *run, const Judgement *found,
                        Diag *d) {
    const Value *value = found->finding.value;
    if (!value || found->finding.moment != AT_ITS_LINE || !run->values[value->id].is_guessed)
        return false;
    Observation *shown = &run->values[value->id], kept = *shown;
    Judgement with = {found->may_skip_half_rounding, value},
              without = {with.may_skip_half_rounding};
    Diag ignored = {0}; /* such as an index that is out of range */
    bool goes_on = judge(host, graph, run, &with, &ignored);
    *shown = (Observation){0};
    bool is_real = judge(host, graph, run, &without, d) &&
                   place_of(graph, &without.finding) <
                       (goes_on ? place_of(graph, &with.finding) : value->node->id);
    if (is_real)
        *shown = kept;
    else
        tensor_release(kept.tensor);
    return !is_real && !d->failure;
}

bool judge_what_is_sure(Host *host, const Graph *graph, Recording *run, Judgement *j, Diag *d) {
    while (judge(host, graph, run, j, d) && is_mistaken(host, graph, run, j, d))
        continue;
    return !d->failure;
}

bool weigh(Host *host, const Graph *graph, Assessment *a, Diag *d) {
    a->is_suspect = ARENA_NEW(&a->run.arena, bool, graph->values.count);
    Judgement strict = {.is_suspect = a->is_suspect}, lenient = {true};
    if (!judge_what_is_sure(host, graph, &a->run, &strict, d))
        return false;
    a->finding = strict.finding;
    a->leniency = strict.leniency;
    a->verdict = a->finding.value ? BUG : NOISE;
    if (a->verdict == BUG && graph_has_halves(graph)) {
        if (!judge_what_is_sure(host, graph, &a->run, &lenient, d))
            return false;
        a->verdict = lenient.finding.value ? BUG : PRECISION;
        a->finding = lenient.finding.value ? lenient.finding : a->finding;
        a->leniency = lenient.leniency;
    }
    if (a->finding.moment == AS_STRAY_WRITE)
        a->kernel = *a->run.stray.kernel ? arena_strdup(&a->run.arena, a->run.stray.kernel) : NULL;
    else if (a->finding.value)
        a->kernel = a->run.values[a->finding.value->id].kernel;
    return true;
}

/* After a failed check the results mean nothing, but a wrong value before it may explain it. */
static void weigh_failed_check(Assessment *a) {
    const Crash *crash = &a->run.crash;
    if (a->verdict == BUG && finding_node(&a->finding)->id < crash->node)
        return;
    a->finding = (Finding){0};
    a->verdict = str_equal(crash->cause, size_differs_message) ? UNSURE : CRASH;
    if (a->verdict == UNSURE)
        text_printf(&a->note, "%s, and noise could have tipped it", size_differs_message);
}

/* What a failed check looked at is usually fused away, so the run is repeated with that in view. */
static bool rerun_showing_operands(Host *host, Graph *graph, Assessment *a, Diag *d) {
    Arena scratch = {0};
    bool *probed = ARENA_NEW(&scratch, bool, graph->values.count);
    VEC_EACH(operand, graph->nodes.items[a->run.crash.node]->operands)
        probed[(*operand)->id] = true;
    Recording again;
    bool ok = target_run(host, a->target, graph, &(Request){true, probed}, &again, d);
    if (ok && again.crash.kind == CHECK_FAILED) {
        recording_free(&a->run);
        a->run = again;
    } else {
        recording_free(&again);
    }
    arena_release(&scratch);
    return ok;
}

static bool has_found_sizes(const Graph *graph) {
    VEC_EACH(value, graph->values)
        if ((*value)->is_found || (*value)->node->found_sizes.count)
            return true;
    return false;
}

static bool weigh_results(Host *host, Graph *graph, const Recording *truth, Assessment *a,
                          Diag *d) {
    if (!recording_same_results(&a->run, truth) && !weigh(host, graph, a, d))
        return false;
    if (a->verdict == NOISE && a->target->kind->hides_values &&
        !check_spread(host, graph, truth, a, d))
        return false;
    bool is_cheap_to_probe = a->target->kind->uses_own_passes;
    if (is_cheap_to_probe && (a->verdict == NOISE || a->verdict == PRECISION) &&
        !probe_suspects(host, graph, a, d))
        return false;
    if (a->verdict < BUG)
        check_aliasing(graph, a);
    return true;
}

/* Sizes that come from data were found with the reference's draws, and are part of the graph. */
static bool weigh_with_own_draws(Host *host, Graph *graph, Assessment *a, Diag *d) {
    Recording truth;
    RefOptions options = {.opaque = &host->opaque, .draws = a->run.draws};
    bool ok = reference_run(graph, &(Request){0}, &options, &truth, d) &&
              weigh_results(host, graph, &truth, a, d);
    recording_free(&truth);
    bool may_be_sizes = ok ? a->verdict == BUG && *a->finding.mismatch : d->failure == FAIL_INPUT;
    if (!may_be_sizes || !has_found_sizes(graph))
        return ok;
    diag_clear(d);
    a->verdict = UNSURE;
    a->finding = (Finding){0};
    text_printf(&a->note,
                "%s draws other random numbers, and a size in the graph may depend on them",
                a->target->name);
    return true;
}

/* A foreign target checks no sizes, so it is the reference that trips, on the target's values. */
static bool excuse_tipped_size(Assessment *a, Diag *d) {
    if (d->failure != FAIL_INPUT || !strstr(d->message, size_differs_message))
        return false;
    diag_clear(d);
    a->verdict = UNSURE;
    a->finding = (Finding){0};
    text_printf(&a->note, "%s, and noise could have tipped it", size_differs_message);
    return true;
}

static bool run_and_weigh(Host *host, Graph *graph, const Recording *truth, Assessment *a,
                          Diag *d) {
    if (!target_run(host, a->target, graph, &(Request){.captures = true}, &a->run, d))
        return false;
    switch (a->run.crash.kind) {
    case CRASHED:
        a->verdict = CRASH;
        return true;
    case CHECK_FAILED:
        if (!rerun_showing_operands(host, graph, a, d))
            return false;
        if (!weigh(host, graph, a, d) && d->failure != FAIL_INPUT)
            return false;
        diag_clear(d); /* the reference may trip over the same check, on the target's values */
        weigh_failed_check(a);
        return true;
    default:
        return a->run.draws ? weigh_with_own_draws(host, graph, a, d)
                            : weigh_results(host, graph, truth, a, d) || excuse_tipped_size(a, d);
    }
}

bool assess(Host *host, Graph *graph, const Recording *truth, Assessment *a, Diag *d) {
    return run_and_weigh(host, graph, truth, a, d) &&
           (a->verdict < BUG || !a->target->kind->second_opinion ||
            ask_second_opinion(host, graph, a, d));
}
