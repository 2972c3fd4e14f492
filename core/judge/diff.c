#include "judge/diff.h"

#include "base/map.h"
#include "ir/analysis.h"
#include "judge/assess.h"
#include "judge/localise.h"
#include "judge/remarks.h"
#include "target/reference.h"
#include <float.h>
#include <stdlib.h>

void diff_free(Diff *diff) {
    text_free(&diff->note);
    text_free(&diff->rules);
    arena_release(&diff->profile.arena);
    free((char *)diff->kernel);
    free((char *)diff->nonfinite_kernel);
    graph_release(diff->kernel_alone);
}

static const char *moved_name(const char *name, const Diff *from, const Diff *to) {
    return name == from->on.name        ? to->on.name
           : name == from->against.name ? to->against.name
                                        : name;
}

void diff_move(Diff *to, const Diff *from) {
    *to = *from;
    to->side = moved_name(from->side, from, to);
    to->upheld = moved_name(from->upheld, from, to);
    to->varying = moved_name(from->varying, from, to);
}

const char *diff_node_name(const Diff *diff) {
    const Value *value = diff->finding.value;
    if (!diff->node)
        return NULL;
    return value && value->node == diff->node && value->name ? value->name : node_name(diff->node);
}

static Tensor *user_bounds(const DiffOptions *options, const Tensor *expected, Diag *d) {
    Tensor *bounds = tensor_new(F64, expected->rank, expected->shape, d);
    for (int64_t i = 0; bounds && i < expected->count; i++) {
        double magnitude = number_magnitude(tensor_get(expected, i));
        double relative = magnitude <= DBL_MAX ? options->rtol * magnitude : 0;
        tensor_set(bounds, i, number_float(options->atol + relative + DBL_TRUE_MIN));
    }
    return bounds;
}

typedef struct Survey {
    const DiffOptions *options;
    Finding worst;
    bool has_wrong;
    Diag *diag;
} Survey;

static void survey_pair(Survey *s, const Value *value, Moment moment, const Tensor *got,
                        const Tensor *expected) {
    if (!expected || (s->has_wrong && s->options->has_tolerance))
        return;
    Tensor *bounds = s->options->has_tolerance ? user_bounds(s->options, expected, s->diag) : NULL;
    Finding finding;
    bool is_wrong = finding_compare(&finding, value, moment, got, expected, bounds, s->diag);
    if ((is_wrong && !s->has_wrong) || finding.comparison.error > s->worst.comparison.error)
        s->worst = finding;
    s->has_wrong |= is_wrong;
    tensor_release(bounds);
}

/* The largest difference between two runs' results; has_wrong tells whether it is too large for the
 * user's tolerance. */
static Survey survey(const Graph *graph, const DiffOptions *options, const Recording *on,
                     const Recording *against, Diag *d) {
    Survey s = {options, .diag = d};
    for (int i = 0; i < graph->outputs.count; i++)
        survey_pair(&s, graph->outputs.items[i], AS_OUTPUT, on->outputs[i], against->outputs[i]);
    for (int id = 0; id < graph->values.count; id++)
        survey_pair(&s, graph->values.items[id], AS_FINAL_CONTENTS, on->finals[id],
                    against->finals[id]);
    return s;
}

static int first_wrong_id(const Assessment *a) {
    return a->finding.value ? finding_node(&a->finding)->id : 0;
}

static bool read_other_side(Host *host, Graph *graph, const Assessment *other, Diff *diff,
                            Diag *d) {
    const Finding *finding = &diff->finding;
    if (!finding->value || finding->moment != AT_ITS_LINE || *finding->mismatch ||
        target_is_reference(other->target))
        return true;
    Arena scratch = {0};
    Recording probed = {0};
    int id = finding->value->id;
    bool *wanted = ARENA_NEW(&scratch, bool, graph->values.count);
    wanted[id] = true;
    const Tensor *tensor = other->run.values[id].tensor;
    if (!tensor &&
        target_run(host, other->target, graph, &(Request){.probed = wanted}, &probed, d) &&
        probed.crash.kind == NO_CRASH)
        tensor = probed.values[id].tensor;
    diff->has_other = tensor && tensor->count == finding->comparison.count;
    if (diff->has_other)
        diff->other = tensor_get(tensor, finding->comparison.index);
    recording_free(&probed);
    arena_release(&scratch);
    return !d->failure;
}

static bool blame(Host *host, Graph *graph, const DiffOptions *options, Assessment sides[2],
                  Diff *diff, Diag *d) {
    bool is_second = sides[1].verdict > sides[0].verdict ||
                     (sides[1].verdict == sides[0].verdict &&
                      first_wrong_id(&sides[1]) < first_wrong_id(&sides[0]));
    Assessment *guilty = &sides[is_second], *other = &sides[!is_second];
    const Target *names[] = {&diff->on, &diff->against};
    if (guilty->target->kind->hides_values &&
        (!guilty->run.is_live || guilty->verdict == BUG || options->is_strict))
        diff->kernel_alone = kernel_alone(host, guilty);
    /* A program may skip a rounding in every call, and localising compiles the graph again. */
    bool localises = guilty->finding.value && !options->skips_localising &&
                     (!guilty->run.is_live || guilty->verdict > PRECISION);
    if (localises && !localise(host, graph, guilty, d))
        return false;
    diff->verdict = guilty->verdict;
    diff->side = other->verdict == guilty->verdict ? "both" : names[is_second]->name;
    diff->upheld = other->verdict <= NOISE ? names[!is_second]->name : NULL;
    diff->finding = guilty->finding;
    text_puts(&diff->note, text_str(&guilty->note));
    const char *kernel = guilty->kernel;
    if (guilty->finding.value) {
        diff->node = finding_node(&guilty->finding);
    } else {
        diff->crash = guilty->run.crash;
        bool has_node = diff->crash.kind != NO_CRASH && diff->crash.node >= 0 &&
                        diff->crash.node < graph->nodes.count;
        diff->node = has_node ? graph->nodes.items[diff->crash.node] : NULL;
        kernel = has_node ? diff->crash.kernel : NULL;
    }
    diff->kernel = kernel ? mem_strdup(kernel) : NULL;
    if (diff->node && guilty->run.is_respelt && guilty->run.is_respelt[diff->node->id])
        text_printf(&diff->note, "%s%s lacks this %s, and was given basic ops in its place",
                    diff->note.length ? "; " : "", guilty->target->name, diff->node->op->name);
    return !diff->upheld || options->skips_localising ||
           read_other_side(host, graph, other, diff, d);
}

static bool excuse_draws(const DiffOptions *options, Diff *diff) {
    diff->verdict = options->has_tolerance ? UNSURE : NOISE;
    text_puts(&diff->note, "the two draw different random numbers, so ");
    text_puts(&diff->note, options->has_tolerance ? "a tolerance between them means nothing"
                                                  : "each was judged on its own draws");
    return true;
}

static bool lies_outside_results(const Assessment *a) {
    return a->finding.moment == AS_ALIAS || a->finding.moment == AS_GRADIENT;
}

/* Without the reference's own results, it gives the largest error of a kernel that stores one. */
static bool pass_alone(const DiffOptions *options, const Assessment *a, Diff *diff) {
    diff->verdict = a->is_inexact ? NOISE : EXACT;
    diff->finding = a->furthest;
    return !a->run.draws || excuse_draws(options, diff);
}

/* `runs[1]` is NULL if it would be the reference's, and that was spared. */
static bool conclude(Host *host, Graph *graph, const DiffOptions *options, Assessment sides[2],
                     const Recording *const runs[2], Diff *diff, Diag *d) {
    bool is_suspect = sides[0].verdict > NOISE || sides[1].verdict > NOISE;
    if (!runs[1])
        return is_suspect ? blame(host, graph, options, sides, diff, d)
                          : pass_alone(options, sides, diff);
    if (runs[0]->crash.kind != NO_CRASH || runs[1]->crash.kind != NO_CRASH)
        return blame(host, graph, options, sides, diff, d);
    bool differs_unseen = lies_outside_results(&sides[0]) != lies_outside_results(&sides[1]);
    bool are_both_wrong =
        sides[0].verdict == BUG && sides[1].verdict == BUG && !options->has_tolerance;
    if (recording_same_results(runs[0], runs[1]) && !differs_unseen && !are_both_wrong)
        return true;
    if (runs[0]->draws || runs[1]->draws)
        return is_suspect ? blame(host, graph, options, sides, diff, d)
                          : excuse_draws(options, diff);
    Survey between = survey(graph, options, runs[0], runs[1], d);
    if (is_suspect && (!options->has_tolerance || between.has_wrong)) {
        bool ok = blame(host, graph, options, sides, diff, d);
        diff->verdict = options->has_tolerance ? BUG : diff->verdict;
        return ok;
    }
    diff->verdict = options->has_tolerance && between.has_wrong ? BUG : NOISE;
    diff->finding = between.worst;
    if (diff->verdict == BUG) {
        diff->node = finding_node(&between.worst);
        text_puts(&diff->note, "this is outside the given tolerance, though rounding explains it");
    }
    return !d->failure;
}

/* A program's call cannot be made again, so replays of it are held against each other. */
static bool repeat_replays(Host *host, Graph *graph, const Target *target, int runs, Diff *diff,
                           Diag *d) {
    Assessment first = {target};
    bool ok = target_run(host, target, graph, &(Request){.captures = true}, &first.run, d) &&
              (first.run.crash.kind != NO_CRASH ||
               remark_on_variation(host, graph, &first, runs - 1, diff, d));
    assessment_free(&first);
    return ok;
}

static bool repeat_runs(Host *host, Graph *graph, const DiffOptions *options, Assessment sides[2],
                        Diff *diff, Diag *d) {
    bool ok = true;
    for (const Assessment *a = sides; ok && a < sides + 2; a++) {
        int runs = options->runs > 1 ? options->runs : 1 + (a->verdict == BUG);
        if (!a->run.is_live || a->run.steadiness == VARIES)
            ok = a->run.crash.kind != NO_CRASH ||
                 remark_on_variation(host, graph, a, runs - 1, diff, d);
        else if (options->runs > 1)
            ok = repeat_replays(host, graph, a->target, runs, diff, d);
    }
    return ok;
}

/* Going on from wrong values, the reference may trip over an index. That only ends the profile. */
static void add_profile(Host *host, const Graph *graph, Assessment *a, Diff *diff) {
    Judgement judgement = {a->verdict == BUG && graph_has_halves(graph), .profile = &diff->profile};
    if (a->run.value_count && a->run.crash.kind == NO_CRASH)
        check_bounds(host, &a->run, &judgement, &(Diag){0});
}

static void keep_unchecked(Diff *diff, const Recording *run) {
    Arena *arena = &diff->profile.arena;
    VEC_EACH(part, run->unchecked)
        VEC_PUSH(arena, diff->unchecked,
                 (Unchecked){arena_strdup(arena, part->what), arena_strdup(arena, part->why)});
}

static int count_kernels(const Recording *run) {
    Arena arena = {0};
    Map seen = {0};
    int count = 0;
    for (const Observation *one = run->values; one < run->values + run->value_count; one++) {
        if (one->kernel && !map_get(&seen, one->kernel)) {
            map_put(&seen, &arena, one->kernel, &seen);
            count++;
        }
    }
    arena_release(&arena);
    return count;
}

static bool record_truth(Host *host, Graph *graph, const Recording *on, Recording *truth, Diag *d) {
    bool ok = reference_run(graph, &(Request){0}, &(RefOptions){.opaque = &host->opaque}, truth, d);
    for (int id = 0; on->omits_finals && id < truth->value_count; id++) {
        tensor_release(truth->finals[id]);
        truth->finals[id] = NULL;
    }
    return ok;
}

/* The walk that checks a recording does the reference's work anyway. A second, from the inputs
 * alone, only tells `exact` from `noise` a little better, which a large graph goes without. */
static bool spares_truth(const Graph *graph, const DiffOptions *options) {
    return graph_is_large(graph) && !options->has_tolerance && !target_is_reference(&options->on) &&
           target_is_reference(&options->against);
}

typedef struct Contest {
    Assessment sides[2];
    Recording truth;
    const Recording *runs[2];
} Contest;

static const Recording *truth_of(const Contest *c) {
    return c->truth.graph ? &c->truth : NULL;
}

/* A crash may be the graph's own fault, which the reference then reports. */
static bool judge_side(Host *host, Graph *graph, Contest *c, int side, Diag *d) {
    Assessment *a = &c->sides[side];
    if (target_is_reference(a->target)) {
        c->runs[side] = truth_of(c);
        return true;
    }
    if (!a->run.is_live &&
        !target_run(host, a->target, graph, &(Request){.captures = true}, &a->run, d))
        return false;
    c->runs[side] = &a->run;
    bool needs_truth = a->run.crash.kind != NO_CRASH && !truth_of(c);
    return (!needs_truth || record_truth(host, graph, &a->run, &c->truth, d)) &&
           assess(host, truth_of(c), a, d);
}

static bool remark_on_contest(Host *host, Graph *graph, const DiffOptions *options, Contest *c,
                              Diff *diff, Diag *d) {
    const Recording *on = c->runs[0];
    if (!options->skips_localising && !repeat_runs(host, graph, options, c->sides, diff, d))
        return false;
    if (on->crash.kind != NO_CRASH || (options->skips_localising && !on->is_live) ||
        (!truth_of(c) && (!c->sides[0].has_nonfinite || !recording_has_nonfinite(on))))
        return true;
    return (truth_of(c) || record_truth(host, graph, on, &c->truth, d)) &&
           remark_on_nonfinite(host, on, &c->truth, diff, d);
}

bool diff_targets(Host *host, Graph *graph, const DiffOptions *options, Diff *diff, Diag *d) {
    *diff = (Diff){.on = options->on, .against = options->against};
    Contest c = {{{&diff->on}, {&diff->against}}};
    Assessment *sides = c.sides;
    if (options->recorded) {
        sides[0].run = *options->recorded;
        *options->recorded = (Recording){0};
    }
    bool ok =
        (spares_truth(graph, options) || record_truth(host, graph, &sides[0].run, &c.truth, d)) &&
        judge_side(host, graph, &c, 0, d) && judge_side(host, graph, &c, 1, d);
    diff->kernel_count = count_kernels(&sides[0].run);
    text_puts(&diff->rules, sides[0].run.rules ? sides[0].run.rules : "");
    diff->leniency = sides[sides[1].leniency.share > sides[0].leniency.share].leniency;
    if (ok && options->profiles && (!sides[0].run.is_live || sides[0].verdict > PRECISION))
        add_profile(host, graph, &sides[sides[1].verdict > sides[0].verdict], diff);
    ok = ok && conclude(host, graph, options, sides, c.runs, diff, d) &&
         remark_on_contest(host, graph, options, &c, diff, d);
    for (int i = 0; i < COUNT_OF(c.sides); i++) {
        keep_unchecked(diff, &sides[i].run);
        assessment_free(&sides[i]);
    }
    recording_free(&c.truth);
    return mishap_check(d) && ok;
}
