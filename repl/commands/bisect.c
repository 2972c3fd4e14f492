/* bisect.c: the `bisect` command. */
#include "repl/commands/diff.h"
#include "repl/display/display.h"
#include "step/json.h"
#include "step/replay.h"
#include "step/rerun.h"

static void display_bisection(Text *out, const Bisection *b) {
    if (b->culprits.count) {
        text_puts(out, "guilty: ");
        display_culprits(out, b);
        text_puts(out, "\n");
    }
    if (b->setting) {
        text_puts(out, "  it goes away with:\n    ");
        for (const char *c = b->setting; *c; c++)
            text_append(out, *c == '\n' ? "\n    " : c, *c == '\n' ? 5 : 1);
        text_puts(out, "\n");
    }
    if (b->note.length)
        text_printf(out, "  note: %s\n", b->note.chars);
    if (b->trials == 1 && !b->culprits.count)
        text_puts(out, "nothing to bisect\n");
    else if (b->trials > 1)
        text_printf(out, "  %d runs, %d skipped\n", b->trials, b->skipped);
}

bool bisect_ruling(Invocation *call, const Subject *subject, const Ruling *ruling, Bisection *b) {
    Host *host = &call->session->host;
    *b = (Bisection){.trials = 1};
    if (ruling->is_of_program && !ruling_has_finding(ruling))
        return true;
    if (replay_of(ruling))
        return bisect(host, replay_of(ruling), b, call->diag);
    ProgramOptions options;
    bool ok = program_options(call, subject, WITH_REPLAY, &options) &&
              rerun_to_bisect(host, &options, ruling, b, call->diag);
    json_decref(options.command.settings);
    return ok;
}

static bool bisect_worst(Invocation *call, const Subject *subject, const Ruling *ruling) {
    Bisection b;
    bool ok = bisect_ruling(call, subject, ruling, &b);
    if (ok && call->wants_json) {
        session_print_json(call->session, bisection_as_json(ruling, &b));
    } else if (ok) {
        if (ruling->worst)
            bisection_mark(&b, &ruling->worst->diff);
        display_ruling(&call->out, ruling);
        display_bisection(&call->out, &b);
    }
    bisection_free(&b);
    return ok;
}

static bool bisect_subject(Invocation *call, const Subject *subject) {
    return with_ruling(call, subject, WITH_REPLAY, bisect_worst);
}

static bool bisect_command(Invocation *call) {
    return with_subject(call, bisect_subject);
}

const Command bisect_commands[] = {
    {"bisect", NULL, bisect_command, JOBS, ANYWHERE | RUNS_PROGRAMS, TARGETS | FILES,
     "bisect [GRAPH] [--on T]", "find the rewrite or the layer that makes a graph fail",
     "bisect bug.py --on inductor"},
    {NULL},
};
