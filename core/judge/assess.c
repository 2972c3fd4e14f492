#include "judge/assess.h"

#include "ir/analysis.h"
#include "judge/aliasing.h"
#include "judge/localise.h"
#include "target/reference.h"
#include <math.h>

/* A wider bound, as a share of its value, says too little for a pass. */
static const double widest_telling_share = 0.01;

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

static bool hides_some_value(const Graph *graph, const Recording *run) {
    VEC_EACH(value, graph->values) {
        const Observation *seen = &run->values[(*value)->id];
        if (request_shows(&(Request){.captures = true}, *value) &&
            (!seen->tensor || seen->is_guessed))
            return true;
    }
    return false;
}

/* For a recording with only some values, all within the worst-case bounds. Runs again with every
 * value in view if a result is an outlier, or if nothing inside was shown and the bounds are wide.
 */
static bool look_at_all_values(Host *host, Graph *graph, Assessment *a, Diag *d) {
    Finding suspect = a->outlier;
    bool is_blind =
        a->blind.value || (!a->run.shows_all_stored &&
                           (a->leniency.open > 0 || a->leniency.share > widest_telling_share));
    if ((!suspect.value && !is_blind) || !hides_some_value(graph, &a->run))
        return true;
    Assessment opened = {a->target};
    Arena scratch = {0};
    bool *probed = ARENA_NEW(&scratch, bool, graph->values.count);
    VEC_EACH(value, graph->values)
        probed[(*value)->id] = request_shows(&(Request){.captures = true}, *value);
    bool ok = target_run(host, a->target, graph, &(Request){.probed = probed}, &opened.run, d);
    bool has_run = ok && opened.run.crash.kind == NO_CRASH;
    ok = ok && (!has_run || judge_values(host, &opened, d));
    if (ok && opened.verdict > a->verdict) {
        Assessment closed = *a;
        *a = opened;
        opened = closed;
    } else if (!suspect.value) {
        a->leniency = has_run ? opened.leniency : a->leniency;
        a->blind =
            has_run && recording_same_results(&a->run, &opened.run) ? opened.blind : a->blind;
    } else if (ok && (!has_run || find_outlier(host, &opened.run, &a->run, &suspect, d)) &&
               suspect.value) {
        a->verdict = UNSURE;
        a->finding = suspect;
        text_puts(
            &a->note,
            "this result is further off than rounding usually takes it, but with all values stored "
            "it changes and no op is wrong, so the cause may be a fusion, or random numbers");
    }
    assessment_free(&opened);
    arena_release(&scratch);
    return !d->failure;
}

/* A dtype that it lacks, or memory, says nothing against the graph. */
static bool finds_it_invalid(const Crash *crash) {
    return crash->is_exception && !str_starts_with(crash->cause, "NotImplementedError") &&
           !str_starts_with(crash->cause, "OutOfMemoryError");
}

/* One element may agree by chance, as two roundings of a half do. */
static bool is_as_far_off(const Comparison *c, const Tensor *own, const Tensor *theirs) {
    const int64_t many = 32;
    double apart = number_distance(tensor_get(theirs, c->index), c->got, c->dtype);
    Measure between;
    return (apart == 0 || (isfinite(c->error) && apart < c->error / 4)) &&
           (c->wrong < many || !measure_tensors(own, theirs, NULL, &between, &(Diag){0}) ||
            between.counts.misfit <= c->misfit / 2);
}

/* The other has run the graph, or else only the wrong kernel's part of it. */
static bool shares_the_fault(const Graph *graph, const Assessment *a, Assessment *other) {
    if (a->verdict == CRASH || other->run.crash.kind != NO_CRASH)
        return a->verdict == CRASH ? other->run.crash.is_exception
                                   : finds_it_invalid(&other->run.crash);
    if (a->finding.moment == AS_ALIAS)
        return find_wrong_aliasing(&other->run, &other->finding) &&
               str_equal(a->finding.mismatch, other->finding.mismatch);
    const Tensor *own = recording_tensor(&a->run, a->finding.value, a->finding.moment),
                 *theirs = other->run.graph == graph
                               ? recording_tensor(&other->run, a->finding.value, a->finding.moment)
                               : other->run.outputs[0];
    if (!own || !theirs || !tensor_same_type(own, theirs))
        return false;
    return *a->finding.mismatch || is_as_far_off(&a->finding.comparison, own, theirs);
}

/* Turns a bug or a crash into `unsure` when the target's own yardstick, eager, does the same. */
static bool ask_second_opinion(Host *host, Graph *graph, Assessment *a, Diag *d) {
    const char *variant = target_variant(a->target);
    char name[sizeof a->target->name];
    snprintf(name, sizeof name, "%s%s%s", a->target->kind->second_opinion, variant ? ":" : "",
             variant ? variant : "");
    Target target;
    Assessment other = {&target};
    Graph *alone = a->verdict == BUG && graph_is_large(graph) ? kernel_alone(host, a) : NULL;
    bool ok =
        target_find(name, &target, d) && target_run(host, &target, alone ? alone : graph,
                                                    &(Request){.captures = !alone}, &other.run, d);
    if (ok && shares_the_fault(graph, a, &other)) {
        if (other.run.crash.is_exception)
            text_printf(&a->note, "%s refuses this graph%s, with %s", name,
                        a->verdict == CRASH ? " too" : "", other.run.crash.cause);
        else
            text_printf(&a->note, "%s agrees with %s against the reference", name, a->target->name);
        a->verdict = UNSURE;
    }
    assessment_free(&other);
    graph_release(alone);
    return ok;
}

/* The target has held it against eager's, so eager needs no asking. */
static bool find_wrong_gradient(Assessment *a) {
    VEC_EACH(output, a->run.graph->outputs) {
        if (*output && a->run.wrong_gradient && a->verdict < BUG) {
            a->verdict = BUG;
            a->kernel = NULL;
            a->finding = (Finding){*output, AS_GRADIENT};
            snprintf(a->finding.mismatch, sizeof a->finding.mismatch, "%s", a->run.wrong_gradient);
            return true;
        }
    }
    return false;
}

static void refuse_blind_pass(Assessment *a) {
    if (a->verdict >= UNSURE || !a->blind.value)
        return;
    a->verdict = UNSURE;
    a->finding = a->blind;
    a->kernel = a->run.values[a->blind.value->id].kernel;
    assessment_add_note(a,
                        "%s is far from the reference, and typical rounding does not move it so "
                        "far, but its bounds are too wide to call that a bug",
                        value_name(a->blind.value));
}

bool assess(Host *host, const Recording *truth, Assessment *a, Diag *d) {
    const TargetKind *kind = a->target->kind;
    Graph *graph = a->run.graph;
    if ((a->run.crash.kind == CHECK_FAILED && !rerun_showing_operands(host, graph, a, d)) ||
        !judge_recording(host, truth, a, d))
        return false;
    if (find_wrong_gradient(a))
        return true;
    if ((a->verdict == NOISE || a->blind.value) && kind->hides_values &&
        !look_at_all_values(host, graph, a, d))
        return d->is_size_mismatch && excuse_tipped_size(a, d);
    bool is_cheap_to_probe = kind->uses_own_passes;
    if (is_cheap_to_probe && (a->verdict == NOISE || a->verdict == PRECISION) &&
        !probe_suspects(host, graph, a, d))
        return false;
    refuse_blind_pass(a);
    return a->verdict < BUG || !kind->second_opinion || ask_second_opinion(host, graph, a, d);
}
