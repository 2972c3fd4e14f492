#include "judge/black_box.h"

#include "ir/analysis.h"
#include "judge/json.h"
#include "judge/spread.h"
#include "ref/jobs/bound.h"
#include <math.h>

typedef struct Ruled {
    Diff diff;
    int result;
    bool is_certain;
} Ruled;

/* The first that fails is reported, so that a slight error never hides a NaN. */
typedef enum { CERTAINLY, FINITE, BY_ELEMENT, BROADLY, TEST_COUNT } Test;

static bool applies(Test test, const Tensor *got, const ValueSpread *s) {
    return test == CERTAINLY ||
           (test == FINITE
                ? s->deviations != NULL
                : spread_is_steady(s) &&
                      (test != BROADLY || spread_is_broadly_exceeded(s, got, s->centre, 1)));
}

/* Another algorithm has other errors in each element, so its like may excuse it from its bound. */
static double limit_at(const ValueSpread *s, int64_t index, Test test) {
    double bound = ((const double *)s->bounds->bytes)[index];
    if (!s->deviations || !isfinite(spread_limit(s, index)))
        return fmax(bound, SIGN_OPEN);
    if (test == FINITE)
        return dtypes[s->centre->dtype].largest / 2;
    if (test == CERTAINLY || !spread_is_loose(s, index))
        return fmax(bound, bound > SIGN_OPEN ? spread_limit(s, index) : SIGN_OPEN);
    return test == BROADLY ? spread_broad_limit(s, index) : spread_limit(s, index);
}

static bool fails(const Recording *run, int place, const ValueSpread *s, Test test,
                  Finding *finding, Diag *d) {
    const Tensor *got = run->outputs[place];
    ScopedTensor *limits = applies(test, got, s) ? tensor_new(F64, got->rank, got->shape, d) : NULL;
    for (int64_t i = 0; limits && i < limits->count; i++)
        ((double *)limits->bytes)[i] = limit_at(s, i, test);
    return limits && finding_compare(finding, run->graph->outputs.items[place], AS_OUTPUT, got,
                                     s->centre, limits, d);
}

static void judge_by_spread(Host *host, const Recording *run, Ruled *r, Diag *d) {
    ScopedArena arena = {0};
    ValueSpread *spreads = ARENA_NEW(&arena, ValueSpread, run->output_count);
    bool ok = spread_of_outputs(host, run, spreads, d), has_failed = false;
    for (Test test = 0; ok && !has_failed && test < TEST_COUNT; test++) {
        for (int place = 0; !has_failed && place < run->output_count; place++) {
            Finding finding;
            if ((has_failed = fails(run, place, &spreads[place], test, &finding, d)))
                *r = (Ruled){{BUG, .finding = finding}, place, test == CERTAINLY};
        }
    }
    if (!has_failed && r->diff.verdict > NOISE)
        r->diff = (Diff){NOISE};
    for (int place = 0; place < run->output_count; place++)
        spread_free(&spreads[place]);
}

static int place_of(const Graph *graph, const Value *output) {
    int place = 0;
    while (place < graph->outputs.count - 1 && graph->outputs.items[place] != output)
        place++;
    return place;
}

/* The spread costs five more walks, and can find only what is further off than rounding usually is.
 * A large graph gets it only where the bounds leave a doubt. */
static bool needs_spread(const Graph *graph, const Judgement *j) {
    const double beyond_doubt = 16;
    const Comparison *c = &j->finding.comparison;
    if (graph_is_large(graph))
        return j->finding.value ? c->error < beyond_doubt * c->bound || c->error == SIGN_OPEN
                                : j->far_values.count > 0;
    return j->finding.value || j->far_values.count > 0 || j->leniency.open > 0 ||
           memchr(j->is_suspect, true, (size_t)graph->values.count);
}

json_t *black_box_judge(Host *host, Recording *run, Diag *d) {
    Judgement j = {true, .is_suspect = ARENA_NEW(&run->arena, bool, run->value_count)};
    if (!check_bounds(host, run, &j, d))
        return NULL;
    Ruled r = {{j.is_inexact ? NOISE : EXACT, .finding = j.furthest, .leniency = j.leniency}};
    if (j.finding.value)
        r = (Ruled){{BUG, .finding = j.finding}, place_of(run->graph, j.finding.value), true};
    if (!*j.finding.mismatch && needs_spread(run->graph, &j))
        judge_by_spread(host, run, &r, d);
    json_t *json = d->failure ? NULL : diff_as_json(&r.diff);
    if (json && r.diff.verdict == BUG)
        json_object_update_new(
            json, json_pack("{s:i, s:b}", "result", r.result, "is_certain", r.is_certain));
    return json;
}
