/* moving.c: the commands that move the cursor through passes and rewrites, and breakpoints. */
#include "repl/commands.h"
#include "repl/rules.h"

#include <stdlib.h>

static bool number_word(Invocation *call, int *number) {
    const char *word = word_at(call, 0);
    char *end;
    long parsed = word ? strtol(word, &end, 10) : 1;
    *number = parsed > INT32_MAX / 2 ? INT32_MAX / 2 : (int)parsed;
    return !word || (end != word && !*end && parsed >= 0) ||
           diag_fail(call->diag, "'%s' is not a count; usage: %s", word, call->command->usage);
}

static Stepper *ready(Invocation *call, int least_words, int most_words) {
    bool ok = expect_words(call, least_words, most_words) &&
              session_prepare_steps(call->session, call->diag);
    return ok ? &call->session->stepper : NULL;
}

static bool arrive(Invocation *call) {
    stepper_describe(&call->session->stepper, &call->out);
    return true;
}

static bool is_at_end_of_pass(const Stepper *stepper) {
    return stepper->place.rewrites == stepper_rewrites_through(stepper, stepper->place.pass);
}

static int clamped(int number, int low, int high) {
    return number < low ? low : number > high ? high : number;
}

static bool go_to_pass(Invocation *call, int pass) {
    Stepper *stepper = &call->session->stepper;
    stepper_go_to_end_of(stepper, clamped(pass, BEFORE_ALL_PASSES, stepper->pass_count - 1));
    return arrive(call);
}

static bool go_to_rewrite(Invocation *call, int number) {
    Stepper *stepper = &call->session->stepper;
    if (number > stepper->rewrite_count)
        return go_to_pass(call, stepper->pass_count);
    stepper_go_to_rewrite(stepper, number > 0 ? number : 0);
    return arrive(call);
}

bool next_command(Invocation *call) {
    const Stepper *stepper = ready(call, 0, 1);
    int count;
    return stepper && number_word(call, &count) &&
           go_to_pass(call, stepper->place.pass + count - !is_at_end_of_pass(stepper));
}

bool reverse_next_command(Invocation *call) {
    const Stepper *stepper = ready(call, 0, 1);
    int count;
    return stepper && number_word(call, &count) && go_to_pass(call, stepper->place.pass - count);
}

bool finish_command(Invocation *call) {
    const Stepper *stepper = ready(call, 0, 0);
    bool has_finished = stepper && (stepper->previous.pass != stepper->place.pass ||
                                    stepper->place.pass == BEFORE_ALL_PASSES);
    return stepper && go_to_pass(call, stepper->place.pass + has_finished);
}

bool until_command(Invocation *call) {
    const Stepper *stepper = ready(call, 1, 1);
    int pass;
    return stepper && stepper_find_pass(stepper, word_at(call, 0), &pass, call->diag) &&
           go_to_pass(call, pass);
}

static bool step_by(Invocation *call, int direction) {
    const Stepper *stepper = ready(call, 0, 1);
    int count;
    return stepper && number_word(call, &count) &&
           go_to_rewrite(call, stepper->place.rewrites + direction * count);
}

bool step_command(Invocation *call) {
    return step_by(call, 1);
}

bool reverse_step_command(Invocation *call) {
    return step_by(call, -1);
}

bool goto_command(Invocation *call) {
    const Stepper *stepper = ready(call, 1, 1);
    int number;
    if (!stepper || !number_word(call, &number))
        return false;
    if (number > stepper->rewrite_count)
        return diag_fail(call->diag, "there are only %d rewrites", stepper->rewrite_count);
    return go_to_rewrite(call, number);
}

static bool continue_by(Invocation *call, int direction) {
    const Stepper *stepper = ready(call, 0, 0);
    if (!stepper)
        return false;
    int number = stepper->place.rewrites + direction;
    for (; number > 0 && number <= stepper->rewrite_count; number += direction) {
        const Breakpoint *hit = stepper_breakpoint_at(stepper, number);
        if (hit) {
            text_printf(&call->out, "Breakpoint %d, ", hit->number);
            break;
        }
    }
    return go_to_rewrite(call, number);
}

bool continue_command(Invocation *call) {
    return continue_by(call, 1);
}

bool reverse_continue_command(Invocation *call) {
    return continue_by(call, -1);
}

/* Checks the name, and gives it as rewrites have it. */
static const char *resolve(Invocation *call, BreakKind kind, const char *name) {
    const Session *session = call->session;
    const Value *value = graph_find(session->graph, name);
    const Kernel *kernel;
    int pass;
    switch (kind) {
    case BREAK_PASS:
        return stepper_find_pass(&session->stepper, name, &pass, call->diag) ? name : NULL;
    case BREAK_RULE:
        return session->stepper.foreign || find_rule(session, name, call->diag) ? name : NULL;
    case BREAK_OP:
        return op_find(name) || op_suggest(name, call->diag) ? name : NULL;
    case BREAK_NODE:
        return value || graph_suggest(session->graph, name, call->diag) ? node_name(value->node)
                                                                        : NULL;
    default:
        if (session->stepper.foreign) {
            diag_fail_as(call->diag, FAIL_UNAVAILABLE, "%s makes all its kernels in one step",
                         session->stepper.target.name);
            return NULL;
        }
        kernel = program_find_kernel(session->stepper.whole->program, name, call->diag);
        return kernel ? kernel->name : NULL;
    }
}

bool break_command(Invocation *call) {
    Stepper *stepper = ready(call, 2, 2);
    if (!stepper)
        return false;
    Breakpoint breakpoint = {stepper->last_breakpoint + 1};
    while (breakpoint.kind < BREAK_KIND_COUNT &&
           !str_equal(word_at(call, 0), break_kind_names[breakpoint.kind]))
        breakpoint.kind++;
    if (breakpoint.kind == BREAK_KIND_COUNT)
        return diag_fail(call->diag, "usage: %s", call->command->usage);
    const char *name = resolve(call, breakpoint.kind, word_at(call, 1));
    if (!name)
        return false;
    snprintf(breakpoint.name, sizeof breakpoint.name, "%s", name);
    VEC_PUSH(&stepper->arena, stepper->breakpoints, breakpoint);
    text_printf(&call->out, "Breakpoint %d: %s %s\n", ++stepper->last_breakpoint, word_at(call, 0),
                name);
    return true;
}

bool delete_command(Invocation *call) {
    Stepper *stepper = &call->session->stepper;
    int number, kept = 0, count = stepper->breakpoints.count;
    if (!expect_words(call, 0, 1) || !number_word(call, &number))
        return false;
    VEC_EACH(breakpoint, stepper->breakpoints)
        if (word_at(call, 0) && breakpoint->number != number)
            stepper->breakpoints.items[kept++] = *breakpoint;
    stepper->breakpoints.count = kept;
    return !word_at(call, 0) || kept < count ||
           diag_fail(call->diag, "there is no breakpoint %d", number);
}
