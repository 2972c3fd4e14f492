#include "step/bisect.h"

/* A crash where there was none is another failure, which hides this one. A fault in memory may
 * show as either, though, so a wrong value still counts where there was a crash. */
static Trial trial_of(const Diff *wanted, const Diff *found) {
    if (found->verdict == CRASH)
        return wanted->verdict == CRASH && str_equal(wanted->crash.cause, found->crash.cause)
                   ? TRIAL_FAILS
                   : TRIAL_CANNOT_RUN;
    if (found->verdict == UNSURE)
        return TRIAL_CANNOT_RUN;
    return found->verdict == BUG || found->verdict == wanted->verdict ? TRIAL_FAILS : TRIAL_PASSES;
}

static Trial try_graph(Bisection *b, Graph *graph, const Target *target) {
    DiffOptions options = b->options;
    options.on = *target;
    options.skips_localising = true;
    options.profiles = false;
    Diff diff;
    Diag own = {0};
    Trial trial = diff_targets(b->host, graph, &options, &diff, &own) ? trial_of(b->diff, &diff)
                                                                      : TRIAL_CANNOT_RUN;
    diff_free(&diff);
    return trial;
}

Trial bisection_try(Bisection *b, Graph *graph, const Target *target, Diag *d) {
    Trial trial = b->try_program ? b->try_program(b, target) : try_graph(b, graph, target);
    interrupt_check(d);
    b->trials++;
    b->skipped += trial == TRIAL_CANNOT_RUN;
    return trial;
}

bool bisect(Host *host, const Case *failing, Bisection *b, Diag *d) {
    const Diff *diff = &failing->diff;
    *b = (Bisection){.host = host,
                     .graph = failing->graph,
                     .options = failing->options,
                     .diff = diff,
                     .trials = 1};
    b->options.on = diff->side == diff->against.name ? diff->against : diff->on;
    const TargetKind *kind = b->options.on.kind;
    if (!kind->uses_own_passes && !kind->list_layers)
        return diag_fail_as(d, FAIL_UNAVAILABLE, "the target %s has no rewrites to switch off",
                            b->options.on.name);
    if (diff->verdict < PRECISION || diff->verdict == UNSURE)
        return true;
    return target_find("ref", &b->options.against, d) &&
           (kind->uses_own_passes ? bisect_rewrites : bisect_layers)(b, d);
}

void bisection_mark(const Bisection *b, Diff *diff) {
    if (b->culprits.count && b->culprits.items->place) {
        diff->users_layer = b->culprits.items->pass;
        diff->users_rule = b->culprits.items->rule;
    }
}

void bisection_free(Bisection *b) {
    text_free(&b->note);
    arena_release(&b->arena);
}
