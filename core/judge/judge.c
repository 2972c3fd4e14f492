#include "judge/judge.h"

#include "ir/control.h"
#include "ir/define.h"
#include "judge/aliasing.h"
#include "judge/blind.h"
#include "judge/spread.h"
#include "target/reference.h"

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

/* The graph has values only for one path, so on another nothing can be judged. */
static bool excuse_tipped_choice(Assessment *a, const Judgement *j) {
    if (!j->has_left_path && !(j->finding.value && j->tipped_choice))
        return false;
    const Node *holder = node_holder(j->tipped_choice);
    a->verdict = UNSURE;
    a->finding = (Finding){0};
    assessment_add_note(a, "noise may have sent the %s %s another way than the reference",
                        holder->op->name, node_name(holder));
    return true;
}

bool judge_values(Host *host, Assessment *a, Diag *d) {
    const Graph *graph = a->run.graph;
    a->is_suspect = ARENA_NEW(&a->run.arena, bool, graph->values.count);
    Judgement strict = {.is_suspect = a->is_suspect}, lenient = {true};
    strict.omits_pattern = a->run.is_live && graph_has_halves(graph); /* it may fail in each call */
    if (!check_both_ways(host, &a->run, &strict, &lenient, d))
        return false;
    if (excuse_tipped_choice(a, &lenient))
        return true;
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

bool excuse_tipped_size(Assessment *a, Diag *d) {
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
    bool is_exact = truth && recording_same_results(&a->run, truth);
    if (!is_exact && !judge_values(host, a, d))
        return false;
    /* A program's values are printed and recorded, so a wrong guess must go even then. */
    if (is_exact && a->run.is_live && has_guesses(&a->run) &&
        !check_sure_values(host, &a->run, &(Judgement){true}, d))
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
