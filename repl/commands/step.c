/* step.c: the commands that move the cursor through passes and rewrites. */
#include "repl/commands/stops.h"
#include "repl/display/display.h"
#include "step/json.h"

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
    const Stepper *stepper = &call->session->stepper;
    Place place = stepper->place;
    stepper_describe(stepper, &call->out);
    call->session->focus = NULL;
    bool is_at_rewrite = place.rewrites > 0 && stepper->previous.pass == place.pass;
    answer(call, is_at_rewrite
                     ? rewrite_as_json(stepper, place.rewrites)
                     : json_pack("{s:i, s:o}", "number", place.rewrites, "pass",
                                 json_text(place.pass < 0
                                               ? NULL
                                               : stepper->stages.passes.items[place.pass].name)));
    return true;
}

static bool is_at_end_of_pass(const Stepper *stepper) {
    return stepper->place.rewrites ==
           stages_rewrites_through(&stepper->stages, stepper->place.pass);
}

static int clamped(int number, int low, int high) {
    return number < low ? low : number > high ? high : number;
}

static bool go_to_pass(Invocation *call, int pass) {
    Stepper *stepper = &call->session->stepper;
    stepper_go_to_end_of(stepper,
                         clamped(pass, BEFORE_ALL_PASSES, stepper->stages.passes.count - 1));
    return arrive(call);
}

static bool go_to_rewrite(Invocation *call, int number) {
    Stepper *stepper = &call->session->stepper;
    if (number > stepper->stages.log.count)
        return go_to_pass(call, stepper->stages.passes.count);
    stepper_go_to_rewrite(stepper, number > 0 ? number : 0);
    return arrive(call);
}

static bool move_by_kernels(Invocation *call, int direction) {
    int count;
    return expect_words(call, 0, 1) && number_word(call, &count) &&
           stops_move(call, direction * count);
}

static bool next_command(Invocation *call) {
    if (stops_are_moved_by_kernels(call->session))
        return move_by_kernels(call, 1);
    const Stepper *stepper = ready(call, 0, 1);
    int count;
    return stepper && number_word(call, &count) &&
           go_to_pass(call, stepper->place.pass + count - !is_at_end_of_pass(stepper));
}

static bool reverse_next_command(Invocation *call) {
    if (stops_are_moved_by_kernels(call->session))
        return move_by_kernels(call, -1);
    const Stepper *stepper = ready(call, 0, 1);
    int count;
    return stepper && number_word(call, &count) && go_to_pass(call, stepper->place.pass - count);
}

static bool finish_command(Invocation *call) {
    if (stops_are_moved_by_kernels(call->session))
        return expect_words(call, 0, 0) && stops_finish(call);
    const Stepper *stepper = ready(call, 0, 0);
    bool has_finished = stepper && (stepper->previous.pass != stepper->place.pass ||
                                    stepper->place.pass == BEFORE_ALL_PASSES);
    return stepper && go_to_pass(call, stepper->place.pass + has_finished);
}

static bool until_command(Invocation *call) {
    const Stepper *stepper = ready(call, 1, 1);
    int pass;
    return stepper && stages_find_pass(&stepper->stages, word_at(call, 0), &pass, call->diag) &&
           go_to_pass(call, pass);
}

static bool step_by(Invocation *call, int direction) {
    if (stops_are_moved_by_kernels(call->session))
        return move_by_kernels(call, direction);
    const Stepper *stepper = ready(call, 0, 1);
    int count;
    return stepper && number_word(call, &count) &&
           go_to_rewrite(call, stepper->place.rewrites + direction * count);
}

static bool step_command(Invocation *call) {
    return step_by(call, 1);
}

static bool reverse_step_command(Invocation *call) {
    return step_by(call, -1);
}

static bool goto_command(Invocation *call) {
    const Stepper *stepper = ready(call, 1, 1);
    int number;
    if (!stepper || !number_word(call, &number))
        return false;
    if (number > stepper->stages.log.count)
        return diag_fail(call->diag, "there are only %d rewrites", stepper->stages.log.count);
    return go_to_rewrite(call, number);
}

static bool stop_at(Invocation *call, const Breakpoint *hit, int number) {
    const Finding *change = breakpoint_change(hit, number);
    text_printf(&call->out, "%s %d, ", change ? "Watchpoint" : "Breakpoint", hit->number);
    go_to_rewrite(call, number);
    if (change) {
        display_change(&call->out, change);
        const Stages *stages = &call->session->stepper.stages;
        const Rewrite *rewrite = &stages->log.items[number - 1];
        bool knows_its_node = rewrite->by && (int)rewrite->pass < stages->first_kernel_pass;
        call->session->focus = knows_its_node ? NULL : change->value->node;
    }
    answer(call, json_pack("{s:i, s:o*}", "breakpoint", hit->number, "change",
                           change ? finding_as_json(change) : NULL));
    return true;
}

static bool continue_by(Invocation *call, int direction) {
    if (stops_are_moved_by_kernels(call->session))
        return expect_words(call, 0, 0) && stops_continue(call, direction);
    const Stepper *stepper = ready(call, 0, 0);
    if (!stepper)
        return false;
    int number = stepper->place.rewrites + direction;
    for (; number > 0 && number <= stepper->stages.log.count; number += direction) {
        const Breakpoint *hit = breakpoint_at(call, number);
        if (hit || !interrupt_check(call->diag) || call->diag->failure)
            return hit && stop_at(call, hit, number);
    }
    return go_to_rewrite(call, number);
}

static bool continue_command(Invocation *call) {
    return continue_by(call, 1);
}

static bool reverse_continue_command(Invocation *call) {
    return continue_by(call, -1);
}

const Command step_commands[] = {
    {"next", " n ", next_command, MOVING, MOVES, 0, "next [N]",
     "go to the end of the next pass; in a program, to the next kernel", "next 2"},
    {"step", " s st ", step_command, MOVING, MOVES, 0, "step [N]",
     "make the next rewrite; in a program, go to the next kernel", "step 10"},
    {"finish", " f ", finish_command, MOVING, MOVES, 0, "finish", "go to the end of this pass",
     "finish"},
    {"continue", " c ", continue_command, MOVING, MOVES, 0, "continue",
     "go on to a breakpoint, or to the end", "continue"},
    {"until", " u ", until_command, MOVING, AT_PROMPT, PASSES, "until PASS",
     "go to the end of a pass", "until fuse"},
    {"goto", NULL, goto_command, MOVING, AT_PROMPT, 0, "goto N",
     "go to just after rewrite N; 0 is the source", "goto 12"},
    {"reverse-next", " rn ", reverse_next_command, MOVING, MOVES, 0, "reverse-next [N]",
     "go back a pass", "reverse-next 2"},
    {"reverse-step", " rs ", reverse_step_command, MOVING, MOVES, 0, "reverse-step [N]",
     "take back a rewrite", "reverse-step 5"},
    {"reverse-continue", " rc ", reverse_continue_command, MOVING, MOVES, 0, "reverse-continue",
     "go back to a breakpoint, or to the source", "reverse-continue"},
    {NULL},
};
