#include "step/watch.h"

#include "judge/spread.h"
#include "step/search.h"
#include "target/reference.h"
#include <string.h>

typedef struct Watcher {
    Host *host;
    const Stepper *stepper;
    Value *value;
    bool *probed;
    Lowering *kept; /* with the value kept in memory, if it would else be fused away */
    const Rewrite *log;
    int count, limit;
    Tensor *tolerance, *before, *after;
    Finding finding; /* of `after`, the earliest state that was seen to differ */
    char crash[sizeof((Finding){0}).mismatch]; /* unless empty, why the last state gave no value */
} Watcher;

static Tensor *value_on(Watcher *w, const Target *target, Diag *d) {
    Recording run;
    Diag why = {0};
    bool has_run = target_run(w->host, target, w->stepper->source, &(Request){.probed = w->probed},
                              &run, &why);
    Tensor *tensor = has_run && run.crash.kind == NO_CRASH
                         ? tensor_share(run.values[w->value->id].tensor)
                         : NULL;
    if (has_run && run.crash.kind != NO_CRASH)
        snprintf(w->crash, sizeof w->crash, "the program now crashes, with %s", run.crash.cause);
    recording_free(&run);
    interrupt_check(d);
    return tensor;
}

static bool is_before_limit(const Rule *rule, const Node *source, void *context) {
    const Watcher *w = context;
    for (int i = w->limit; i < w->count; i++)
        if (w->log[i].source == source && str_equal(w->log[i].rule, rule->name))
            return false;
    return true;
}

/* Half of a program's text cannot be run, so within `emit` only the later patches are left out. */
static Tensor *own_value_after(Watcher *w, int count, Diag *d) {
    Pass pass = w->log[count - 1].pass;
    Target target = w->stepper->target;
    if (pass < PASS_EMIT)
        target_interpreting(pass, &target);
    w->limit = count;
    Selection prefix = {.limit = count, .device = w->stepper->target.kind->device};
    Selection early_patches = {is_before_limit, w, NO_LIMIT, prefix.device};
    target.selection = pass < PASS_EMIT ? &prefix : &early_patches;
    return value_on(w, &target, d);
}

/* The last line that comes from the value's node names it. */
static const char *staged_name(Arena *arena, const char *text, const Value *value) {
    const char *mark = arena_printf(arena, "  # %s", node_name(value->node)), *name = NULL;
    for (char *rest = arena_strdup(arena, text); rest;) {
        const char *line = strsep(&rest, "\n");
        name = str_ends_with(line, mark) ? arena_strndup(arena, line, strcspn(line, ": ")) : name;
    }
    return name;
}

static Tensor *foreign_value_after(Watcher *w, int count, Diag *d) {
    const Stepper *stepper = w->stepper;
    if (count == w->count)
        return value_on(w, &stepper->target, d);
    Arena arena = {0};
    Diag why = {0};
    const char *name = staged_name(&arena, stepper->foreign->texts.items[count - 1], w->value);
    Tensor *tensor = name ? stepper->target.kind->stage_value(w->host, &stepper->target,
                                                              stepper->source, count, name, &why)
                          : NULL;
    arena_release(&arena);
    interrupt_check(d);
    if (tensor && tensor_has_type_of(tensor, w->value))
        return tensor;
    tensor_release(tensor);
    return NULL;
}

static Trial try_state(int count, void *context, Diag *d) {
    Watcher *w = context;
    *w->crash = '\0';
    Tensor *now = (w->stepper->foreign ? foreign_value_after : own_value_after)(w, count, d);
    Finding finding;
    if (*w->crash) {
        w->finding = (Finding){w->value};
        memcpy(w->finding.mismatch, w->crash, sizeof w->crash);
    }
    if (!now)
        return *w->crash ? TRIAL_FAILS : TRIAL_CANNOT_RUN;
    if (!finding_compare(&finding, w->value, AT_ITS_LINE, now, w->before, w->tolerance)) {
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

/* Keeping the value changes the record, so a rewrite is looked up in the stepper's. */
static int number_for_stepper(const Watcher *w, int number) {
    const Rewrite *wanted = &w->log[number - 1];
    for (int strictness = 2; w->kept && strictness >= 0; strictness--) {
        int earlier = 0, found = 0;
        for (int i = 0; i < number - 1; i++)
            earlier += is_alike(&w->log[i], wanted, strictness);
        for (int i = 0; i < w->stepper->rewrite_count && earlier >= 0; i++) {
            if (is_alike(&w->stepper->log[i], wanted, strictness)) {
                found = i + 1;
                earlier--;
            }
        }
        if (found)
            return found;
    }
    return number < w->stepper->rewrite_count ? number : w->stepper->rewrite_count;
}

static void find_changes(Watcher *w, Changes *changes, Diag *d) {
    for (int known = 0, end = 1; end <= w->count && !d->failure; end++) {
        if (end < w->count && w->log[end].pass == w->log[end - 1].pass)
            continue;
        Trial trial = TRIAL_PASSES;
        while (known < end && (trial = try_state(end, w, d)) == TRIAL_FAILS) {
            known = search_prefixes((Bracket){known, end}, try_state, w, d).failing;
            VEC_PUSH(&changes->arena, *changes, (Change){number_for_stepper(w, known), w->finding});
            tensor_release(w->before);
            w->before = tensor_share(w->after);
            if (*w->finding.mismatch)
                return;
        }
        known = trial == TRIAL_PASSES ? end : known;
    }
}

static bool keep_if_fused(Watcher *w, Diag *d) {
    const Lowering *whole = w->stepper->whole;
    const Value *holder = whole ? whole->of_source[w->value->id] : NULL;
    if (!whole || (holder && whole->program->buffer_of[holder->root->id] >= 0))
        return true;
    LowerOptions options = whole->options;
    options.probed = w->probed;
    if (!(w->kept = host_lower(w->host, whole->source, &options, d)))
        return false;
    w->log = w->kept->log.items;
    w->count = w->kept->log.count;
    return true;
}

bool watch_changes(Host *host, const Stepper *stepper, Value *value, Changes *changes, Diag *d) {
    Watcher w = {host,
                 stepper,
                 value,
                 ARENA_NEW(&changes->arena, bool, stepper->source->values.count),
                 .log = stepper->log,
                 .count = stepper->rewrite_count};
    w.probed[value->id] = true;
    Recording truth;
    if (reference_run(stepper->source, &(Request){.probed = w.probed},
                      &(RefOptions){.opaque = &host->opaque}, &truth, d) &&
        spread_tolerance(host, stepper->source, value, false, &w.tolerance, d) &&
        keep_if_fused(&w, d)) {
        w.before = tensor_share(truth.values[value->id].tensor);
        find_changes(&w, changes, d);
    }
    recording_free(&truth);
    lowering_free(w.kept);
    tensor_release(w.tolerance);
    tensor_release(w.before);
    tensor_release(w.after);
    return !d->failure;
}
