#include "step/watch.h"

#include "judge/spread.h"
#include "lower/program.h"
#include "step/search.h"
#include "target/reference.h"

typedef struct Watcher {
    const Stages *stages;
    Value *value;
    Tensor *tolerance, *before, *after;
    Finding finding; /* of `after`, the earliest state that was seen to differ */
} Watcher;

static Trial try_state(int count, void *context, Diag *d) {
    Watcher *w = context;
    Crash crash = {NO_CRASH};
    Tensor *now = w->stages->value_after(w->stages, count, w->value, &crash);
    interrupt_check(d);
    if (crash.kind != NO_CRASH) {
        w->finding = (Finding){w->value};
        snprintf(w->finding.mismatch, sizeof w->finding.mismatch,
                 "the program now crashes, with %s", crash.cause);
        return TRIAL_FAILS;
    }
    if (!now)
        return TRIAL_CANNOT_RUN;
    Finding finding;
    if (!finding_compare(&finding, w->value, AT_ITS_LINE, now, w->before, w->tolerance, d)) {
        tensor_release(now);
        return TRIAL_PASSES;
    }
    tensor_release(w->after);
    w->after = now;
    w->finding = finding;
    return TRIAL_FAILS;
}

static bool is_alike(const Rewrite *a, const Rewrite *b, int strictness) {
    return a->pass == b->pass && (strictness < 1 || str_equal(a->rule, b->rule)) &&
           (strictness < 2 || a->source == b->source);
}

/* Keeping the value in memory changes the record, so a rewrite is looked up in the one `shown`. */
static int number_in(const Stages *shown, const Stages *watched, int number) {
    const Rewrite *wanted = &watched->log.items[number - 1];
    for (int strictness = 2; watched != shown && strictness >= 0; strictness--) {
        int earlier = 0, found = 0;
        for (int i = 0; i < number - 1; i++)
            earlier += is_alike(&watched->log.items[i], wanted, strictness);
        for (int i = 0; i < shown->log.count && earlier >= 0; i++) {
            if (is_alike(&shown->log.items[i], wanted, strictness)) {
                found = i + 1;
                earlier--;
            }
        }
        if (found)
            return found;
    }
    return number < shown->log.count ? number : shown->log.count;
}

static void find_changes(Watcher *w, const Stages *shown, Changes *changes, Diag *d) {
    const Rewrite *log = w->stages->log.items;
    int count = w->stages->log.count;
    for (int known = 0, end = 1; end <= count && !d->failure; end++) {
        if (end < count && log[end].pass == log[end - 1].pass)
            continue;
        Trial trial = TRIAL_PASSES;
        while (known < end && (trial = try_state(end, w, d)) == TRIAL_FAILS) {
            known = search_prefixes((Bracket){known, end}, try_state, w, d).failing;
            VEC_PUSH(&changes->arena, *changes,
                     (Change){number_in(shown, w->stages, known), w->finding});
            tensor_release(w->before);
            w->before = tensor_share(w->after);
            if (*w->finding.mismatch)
                return;
        }
        known = trial == TRIAL_PASSES ? end : known;
    }
}

static bool is_fused_away(const Lowering *lowering, const Value *value) {
    const Value *holder = lowering->of_source[value->id];
    return !holder || lowering->program->buffer_of[holder->root->id] < 0;
}

bool watch_changes(const Stages *stages, Value *value, Changes *changes, Diag *d) {
    Host *host = stages->host;
    bool *probed = ARENA_NEW(&changes->arena, bool, stages->source->values.count);
    probed[value->id] = true;
    Stages kept = {host, stages->target, stages->source, probed};
    Watcher w = {stages->lowering && is_fused_away(stages->lowering, value) ? &kept : stages,
                 value};
    ScopedRecording truth = {0};
    if (reference_run(stages->source, &(Request){.probed = probed},
                      &(RefOptions){.opaque = &host->opaque}, &truth, d) &&
        spread_tolerance(host, stages->source, value, false, &w.tolerance, d) &&
        (w.stages == stages || stages_record(&kept, d))) {
        w.before = tensor_share(truth.values[value->id].tensor);
        find_changes(&w, stages, changes, d);
    }
    stages_free(&kept);
    tensor_release(w.tolerance);
    tensor_release(w.before);
    tensor_release(w.after);
    return !d->failure;
}
