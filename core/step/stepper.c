#include "step/stepper.h"

#include "format/tg/tg.h"
#include "step/changes.h"
#include <stdlib.h>

void stepper_forget(Stepper *stepper) {
    lowering_free(stepper->whole);
    stepper->whole = NULL;
    stepper->log = NULL;
    if (stepper->foreign)
        arena_release(&stepper->foreign->arena);
    free(stepper->foreign);
    stepper->foreign = NULL;
}

void stepper_reset(Stepper *stepper) {
    stepper_forget(stepper);
    stepper->place = stepper->previous = (Place){BEFORE_ALL_PASSES};
}

static bool record_own(Stepper *stepper, Host *host, Diag *d) {
    LowerOptions options;
    if (!target_lower_options(host, &stepper->target, &options, d) ||
        !(stepper->whole = host_lower(host, stepper->source, &options, d)))
        return false;
    stepper->passes = pass_names;
    stepper->pass_count = PASS_COUNT;
    stepper->log = stepper->whole->log.items;
    stepper->rewrite_count = stepper->whole->log.count;
    return true;
}

static bool record_foreign(Stepper *stepper, Host *host, Diag *d) {
    Stages *stages = stepper->foreign = mem_alloc(sizeof *stages);
    if (!stepper->target.kind->record_stages(host, &stepper->target, stepper->source, stages, d)) {
        stepper_forget(stepper);
        return false;
    }
    stepper->passes = stages->passes.items;
    stepper->pass_count = stages->passes.count;
    stepper->log = stages->log.items;
    stepper->rewrite_count = stages->log.count;
    return true;
}

static bool is_up_to_date(const Stepper *stepper, const Host *host, const Target *target) {
    if (stepper->foreign)
        return str_equal(stepper->target.name, target->name);
    return stepper->whole && target->kind->uses_own_passes &&
           stepper->whole->options.device == target->kind->device &&
           stepper->hook_changes == host->hooks.changes;
}

bool stepper_prepare(Stepper *stepper, Host *host, Graph *graph, const Target *target, Diag *d) {
    if (is_up_to_date(stepper, host, target))
        return true;
    bool is_foreign = target->kind->record_stages != NULL;
    bool was_foreign = stepper->target.kind && stepper->target.kind->record_stages;
    (is_foreign || was_foreign ? stepper_reset : stepper_forget)(stepper);
    stepper->target = *target;
    stepper->source = graph;
    stepper->records++;
    stepper->hook_changes = host->hooks.changes;
    if (!(is_foreign ? record_foreign : record_own)(stepper, host, d))
        return false;
    stepper_go_to_end_of(stepper, stepper->place.pass);
    return true;
}

bool stepper_find_pass(const Stepper *stepper, const char *name, int *pass, Diag *d) {
    for (*pass = 0; *pass < stepper->pass_count; ++*pass)
        if (str_equal(name, stepper->passes[*pass]))
            return true;
    diag_fail(d, "there is no pass '%s'; the passes are", name);
    for (int i = 0; i < stepper->pass_count; i++)
        diag_append(d, " %s", stepper->passes[i]);
    return false;
}

const StageKernel *stepper_find_foreign_kernel(const Stepper *stepper, const char *name, Diag *d) {
    const Stages *stages = stepper->foreign;
    char *end;
    long number = strtol(name, &end, 10);
    if (end != name && !*end && number >= 0 && number < stages->kernels.count)
        return &stages->kernels.items[number];
    const StageKernel *found = NULL; /* the last, which is the one that finishes the node */
    VEC_EACH(kernel, stages->kernels) {
        if (str_equal(kernel->name, name))
            return kernel;
        VEC_EACH(source, kernel->sources)
            found = str_equal(node_name(*source), name) ? kernel : found;
    }
    if (!found)
        diag_fail(d, "there is no kernel '%s'; `info kernels` lists them", name);
    return found;
}

int stepper_rewrites_through(const Stepper *stepper, int pass) {
    int count = 0;
    while (count < stepper->rewrite_count && (int)stepper->log[count].pass <= pass)
        count++;
    return count;
}

Place stepper_end_of(const Stepper *stepper, int pass) {
    return (Place){pass, stepper_rewrites_through(stepper, pass)};
}

void stepper_go_to_rewrite(Stepper *stepper, int number) {
    int pass = number > 0 ? (int)stepper->log[number - 1].pass : BEFORE_ALL_PASSES;
    stepper->place = (Place){pass, number};
    stepper->previous = (Place){pass, number > 0 ? number - 1 : 0};
}

void stepper_go_to_end_of(Stepper *stepper, int pass) {
    stepper->place = stepper_end_of(stepper, pass);
    stepper->previous = stepper_end_of(stepper, pass > BEFORE_ALL_PASSES ? pass - 1 : pass);
}

Lowering *stepper_state(const Stepper *stepper, Host *host, Place place, Diag *d) {
    LowerOptions options = stepper->whole->options;
    options.last_pass = (Pass)place.pass;
    options.limit = place.rewrites;
    return host_lower(host, stepper->whole->source, &options, d);
}

bool stepper_list(const Stepper *stepper, Host *host, Place place, Text *out, Diag *d) {
    if (place.pass == BEFORE_ALL_PASSES || (stepper->foreign && place.rewrites == 0)) {
        tg_print(out, stepper->source, TG_LISTING);
        return true;
    }
    if (stepper->foreign) {
        text_puts_lines(out, stepper->foreign->texts.items[place.rewrites - 1]);
        return true;
    }
    Lowering *state = stepper_state(stepper, host, place, d);
    if (state)
        lowering_print(out, state);
    lowering_free(state);
    return !d->failure;
}

bool stepper_changes(const Stepper *stepper, Host *host, Text *out, Diag *d) {
    Text before = {0}, after = {0};
    bool ok = stepper_list(stepper, host, stepper->previous, &before, d) &&
              stepper_list(stepper, host, stepper->place, &after, d);
    if (ok)
        changes_print(out, text_str(&before), text_str(&after));
    text_free(&before);
    text_free(&after);
    return ok;
}

void stepper_describe_rewrite(const Stepper *stepper, int number, Text *out) {
    const Rewrite *rewrite = &stepper->log[number - 1];
    text_printf(out, "#%d %s: %s on %s", number, stepper->passes[rewrite->pass], rewrite->rule,
                rewrite->subject);
    if (rewrite->source && rewrite->source->origin.file) {
        text_puts(out, " at ");
        text_puts_lines(out, rewrite->source->origin.file);
        text_printf(out, ":%d", rewrite->source->origin.line);
    }
    text_puts(out, "\n");
}

void stepper_describe(const Stepper *stepper, Text *out) {
    Place place = stepper->place;
    if (place.pass == BEFORE_ALL_PASSES) {
        text_puts(out, "At the source graph.\n");
    } else if (stepper->previous.pass == place.pass) {
        stepper_describe_rewrite(stepper, place.rewrites, out);
    } else {
        int count = place.rewrites - stepper->previous.rewrites;
        text_printf(out, "After %s: %d rewrite%s", stepper->passes[place.pass], count,
                    plural(count));
        if (stepper->whole && place.pass >= PASS_FUSE)
            text_printf(out, ", %d kernel%s", stepper->whole->program->kernels.count,
                        plural(stepper->whole->program->kernels.count));
        text_puts(out, ".\n");
    }
}
