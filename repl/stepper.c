#include "repl/stepper.h"

#include "format/tg.h"

const char *const break_kind_names[BREAK_KIND_COUNT] = {"pass", "rule", "op", "node", "kernel"};

void stepper_forget(Stepper *stepper) {
    lowering_free(stepper->whole);
    stepper->whole = NULL;
}

void stepper_reset(Stepper *stepper) {
    stepper_forget(stepper);
    stepper->place = stepper->previous = (Place){BEFORE_ALL_PASSES};
}

void stepper_free(Stepper *stepper) {
    stepper_forget(stepper);
    arena_release(&stepper->arena);
}

bool stepper_prepare(Stepper *stepper, Host *host, Graph *graph, const LowerOptions *options,
                     Diag *d) {
    if (stepper->whole && stepper->whole->options.device == options->device &&
        stepper->hook_changes == host->hooks.changes)
        return true;
    stepper_forget(stepper);
    stepper->whole = host_lower(host, graph, options, d);
    stepper->hook_changes = host->hooks.changes;
    if (stepper->whole)
        stepper_go_to_end_of(stepper, stepper->place.pass);
    return stepper->whole != NULL;
}

int stepper_rewrites_through(const Stepper *stepper, int pass) {
    int count = 0;
    while (count < stepper->whole->log.count && (int)stepper->whole->log.items[count].pass <= pass)
        count++;
    return count;
}

Place stepper_end_of(const Stepper *stepper, int pass) {
    return (Place){pass, stepper_rewrites_through(stepper, pass)};
}

void stepper_go_to_rewrite(Stepper *stepper, int number) {
    int pass = number > 0 ? (int)stepper->whole->log.items[number - 1].pass : BEFORE_ALL_PASSES;
    stepper->place = (Place){pass, number};
    stepper->previous = (Place){pass, number > 0 ? number - 1 : 0};
}

void stepper_go_to_end_of(Stepper *stepper, int pass) {
    stepper->place = stepper_end_of(stepper, pass);
    stepper->previous = stepper_end_of(stepper, pass > BEFORE_ALL_PASSES ? pass - 1 : pass);
}

static bool stops_at(const Breakpoint *breakpoint, const Rewrite *rewrite, bool starts_pass) {
    const char *name = breakpoint->name;
    switch (breakpoint->kind) {
    case BREAK_PASS:
        return starts_pass && str_equal(name, pass_names[rewrite->pass]);
    case BREAK_RULE:
        return str_equal(name, rewrite->rule);
    case BREAK_OP:
        return rewrite->source && str_equal(name, rewrite->source->op->name);
    case BREAK_NODE:
        return rewrite->source && str_equal(name, node_name(rewrite->source));
    default:
        return str_equal(name, rewrite->subject);
    }
}

const Breakpoint *stepper_breakpoint_at(const Stepper *stepper, int number) {
    const Rewrite *rewrite = &stepper->whole->log.items[number - 1];
    VEC_EACH(breakpoint, stepper->breakpoints)
        if (stops_at(breakpoint, rewrite, number == 1 || rewrite[-1].pass != rewrite->pass))
            return breakpoint;
    return NULL;
}

Lowering *stepper_state(const Stepper *stepper, Host *host, Place place, Diag *d) {
    LowerOptions options = stepper->whole->options;
    options.last_pass = (Pass)place.pass;
    options.limit = place.rewrites;
    return host_lower(host, stepper->whole->source, &options, d);
}

bool stepper_list(const Stepper *stepper, Host *host, Place place, Text *out, Diag *d) {
    if (place.pass == BEFORE_ALL_PASSES) {
        tg_print(out, stepper->whole->source, TG_LISTING);
        return true;
    }
    Lowering *state = stepper_state(stepper, host, place, d);
    if (state)
        lowering_print(out, state);
    lowering_free(state);
    return !d->failure;
}

void stepper_describe_rewrite(const Stepper *stepper, int number, Text *out) {
    const Rewrite *rewrite = &stepper->whole->log.items[number - 1];
    text_printf(out, "#%d %s: %s on %s", number, pass_names[rewrite->pass], rewrite->rule,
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
        text_printf(out, "After %s: %d rewrite%s", pass_names[place.pass], count, plural(count));
        if (place.pass >= PASS_FUSE)
            text_printf(out, ", %d kernel%s", stepper->whole->program->kernels.count,
                        plural(stepper->whole->program->kernels.count));
        text_puts(out, ".\n");
    }
}
