#include "judge/judge.h"

#include "ir/define.h"
#include "judge/aliasing.h"
#include "judge/blind.h"
#include "judge/spread.h"
#include "target/reference.h"
#include <limits.h>

const char *const verdict_names[VERDICT_COUNT] = {"exact",  "noise", "precision",
                                                  "unsure", "bug",   "crash"};

void assessment_add_note(Assessment *a, const char *format, ...) {
    va_list args;
    va_start(args, format);
    text_puts(&a->note, a->note.length ? "; " : "");
    text_vprintf(&a->note, format, args);
    va_end(args);
}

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
static bool is_mistaken(Host *host, Recording *run, const Judgement *found, Diag *d) {
    const Value *value = found->finding.value;
    if (!value || found->finding.moment != AT_ITS_LINE || !run->values[value->id].is_guessed)
        return false;
    Observation *shown = &run->values[value->id], kept = *shown;
    Judgement with = {found->may_skip_half_rounding, value},
              without = {with.may_skip_half_rounding};
    Diag ignored = {0}; /* such as an index that is out of range */
    bool goes_on = check_bounds(host, run, &with, &ignored);
    *shown = (Observation){0};
    bool is_real = check_bounds(host, run, &without, d) &&
                   place_of(run->graph, &without.finding) <
                       (goes_on ? place_of(run->graph, &with.finding) : value->node->id);
    if (is_real)
        *shown = kept;
    else
        tensor_release(kept.tensor);
    return !is_real && !d->failure;
}

/* Drops each doubted value unless one of the next values that were shown is wrong too. True if a
 * doubt is left. */
static bool drop_lone_doubts(Recording *run, const bool *is_doubted, const Finding *finding,
                             Arena *arena) {
    const Graph *graph = run->graph;
    bool *feeds_wrong = ARENA_NEW(arena, bool, graph->values.count),
         has_doubt = false; /* by root */
    if (finding->value && finding->moment != AT_ITS_LINE)
        feeds_wrong[finding->value->root->id] = true;
    for (int id = graph->values.count - 1; id >= 0; id--) {
        const Value *value = graph->values.items[id];
        Observation *seen = &run->values[id];
        bool is_wrong = is_doubted[id] || value == finding->value;
        VEC_EACH(operand, value->node->operands)
            feeds_wrong[(*operand)->root->id] |=
                seen->tensor ? is_wrong : feeds_wrong[value->root->id];
        has_doubt |= is_doubted[id] && feeds_wrong[value->root->id];
        if (is_doubted[id] && !feeds_wrong[value->root->id]) {
            tensor_release(seen->tensor);
            *seen = (Observation){0};
        }
    }
    return has_doubt;
}

bool check_sure_values(Host *host, Recording *run, Judgement *j, Diag *d) {
    Arena arena = {0};
    j->is_doubted = ARENA_NEW(&arena, bool, run->value_count);
    bool has_doubt = !check_bounds(host, run, j, &(Diag){0}) ||
                     drop_lone_doubts(run, j->is_doubted, &j->finding, &arena);
    j->is_doubted = NULL;
    arena_release(&arena);
    while (has_doubt && check_bounds(host, run, j, d) && is_mistaken(host, run, j, d))
        continue;
    return !d->failure;
}

static bool has_guesses(const Recording *run) {
    for (int id = 0; id < run->value_count; id++)
        if (run->values[id].is_guessed)
            return true;
    return false;
}

/* Wrong guesses are told by the most lenient bounds, so with guesses those come first. */
static bool check_both_ways(Host *host, Recording *run, Judgement *strict, Judgement *lenient,
                            Diag *d) {
    bool has_halves = graph_has_halves(run->graph);
    if (has_halves && has_guesses(run))
        return check_sure_values(host, run, lenient, d) &&
               (lenient->finding.value || check_bounds(host, run, strict, d));
    if (!check_sure_values(host, run, strict, d))
        return false;
    if (has_halves && strict->finding.value)
        return check_bounds(host, run, lenient, d);
    *lenient = *strict;
    return true;
}

bool judge_values(Host *host, Assessment *a, Diag *d) {
    const Graph *graph = a->run.graph;
    a->is_suspect = ARENA_NEW(&a->run.arena, bool, graph->values.count);
    Judgement strict = {.is_suspect = a->is_suspect}, lenient = {true};
    if (!check_both_ways(host, &a->run, &strict, &lenient, d))
        return false;
    a->verdict = lenient.finding.value ? BUG : strict.finding.value ? PRECISION : NOISE;
    a->finding = a->verdict == BUG ? lenient.finding : strict.finding;
    const Judgement *passed = a->verdict == NOISE ? &strict : &lenient;
    a->leniency = passed->leniency;
    a->furthest = passed->furthest;
    a->is_inexact = passed->is_inexact;
    a->has_nonfinite = passed->has_nonfinite || a->verdict == BUG;
    if (a->finding.moment == AS_STRAY_WRITE)
        a->kernel = *a->run.stray.kernel ? arena_strdup(&a->run.arena, a->run.stray.kernel) : NULL;
    else if (a->finding.value)
        a->kernel = a->run.values[a->finding.value->id].kernel;
    return a->verdict == BUG || find_unexplained(host, &a->run, passed, &a->blind, d);
}

bool find_outlier(Host *host, const Recording *truth, const Recording *run, Finding *outlier,
                  Diag *d) {
    ScopedRecording own = {0};
    RefOptions plain = {.opaque = &host->opaque, .draws = run->draws};
    if (!truth && !reference_run(run->graph, &(Request){0}, &plain, &own, d))
        return false;
    truth = truth ? truth : &own;
    Results results = {0};
    bool ok = spread_of_results(host, run->graph, run, &results, d), is_outside = false;
    VEC_EACH(result, results)
        if (ok && !is_outside && recording_result(truth, result))
            is_outside = finding_compare(outlier, result->value, result->moment,
                                         recording_result(run, result),
                                         recording_result(truth, result), result->tolerance, d);
    if (!is_outside)
        *outlier = (Finding){0};
    results_free(&results);
    return !d->failure;
}

static bool give_up(Assessment *a, const char *why, Diag *d) {
    diag_clear(d);
    a->verdict = UNSURE;
    a->finding = (Finding){0};
    assessment_add_note(a, "%s", why);
    return true;
}

static bool excuse_tipped_size(Assessment *a, Diag *d) {
    give_up(a, size_differs_message, d);
    text_puts(&a->note, ", and noise could have tipped it");
    return true;
}

/* After a failed check the results mean nothing, but a wrong value before it may explain it. */
static bool judge_failed_check(Host *host, Assessment *a, Diag *d) {
    const Crash *crash = &a->run.crash;
    if (!judge_values(host, a, d) && d->failure != FAIL_INPUT)
        return false;
    diag_clear(d); /* the reference may trip over the same check, on the target's values */
    if (a->verdict == BUG && finding_node(&a->finding)->id < crash->node)
        return true;
    a->finding = (Finding){0};
    a->verdict = CRASH;
    return !str_equal(crash->cause, size_differs_message) || excuse_tipped_size(a, d);
}

/* The spread costs five more walks, and can only find what is further off than rounding usually is.
 * What it finds costs a compile, so a running program's calls go without it. */
static bool needs_spread(const Assessment *a) {
    return a->verdict == NOISE && a->target->kind->hides_values && !a->run.is_live &&
           memchr(a->is_suspect, true, (size_t)a->run.value_count);
}

static bool judge_results(Host *host, const Recording *truth, Assessment *a, Diag *d) {
    if (!(truth && recording_same_results(&a->run, truth)) && !judge_values(host, a, d))
        return false;
    if (a->verdict < BUG && find_wrong_aliasing(&a->run, &a->finding))
        a->verdict = BUG;
    return !needs_spread(a) || find_outlier(host, truth, &a->run, &a->outlier, d);
}

static bool has_found_sizes(const Graph *graph) {
    VEC_EACH(value, graph->values)
        if ((*value)->is_found || (*value)->node->found_sizes.count)
            return true;
    return false;
}

/* Sizes that come from data were found with the reference's draws, and are part of the graph. */
static bool judge_with_own_draws(Host *host, bool wants_truth, Assessment *a, Diag *d) {
    Recording truth = {0};
    RefOptions options = {.opaque = &host->opaque, .draws = a->run.draws};
    bool ok = (!wants_truth || reference_run(a->run.graph, &(Request){0}, &options, &truth, d)) &&
              judge_results(host, wants_truth ? &truth : NULL, a, d);
    recording_free(&truth);
    bool may_be_sizes = ok ? a->verdict == BUG && *a->finding.mismatch : d->failure == FAIL_INPUT;
    if (!may_be_sizes || !has_found_sizes(a->run.graph))
        return ok;
    return give_up(a, "it draws other random numbers, and a size in the graph may depend on them",
                   d);
}

bool judge_recording(Host *host, const Recording *truth, Assessment *a, Diag *d) {
    if (a->run.crash.kind == CRASHED) {
        a->verdict = CRASH;
        return true;
    }
    if (a->run.crash.kind == CHECK_FAILED)
        return judge_failed_check(host, a, d);
    if (a->run.draws)
        return judge_with_own_draws(host, truth != NULL, a, d);
    if (judge_results(host, truth, a, d))
        return true;
    /* A foreign target checks no sizes, so it is the reference that trips, on its values. */
    return d->is_size_mismatch && excuse_tipped_size(a, d);
}
