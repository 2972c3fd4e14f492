/* diff.c: the `diff` command, and what others share with it. */
#include "repl/commands/diff.h"
#include "repl/crashes.h"
#include "repl/display/display.h"
#include "step/json.h"
#include "step/replay.h"
#include "target/python/bridge.h"
#include <unistd.h>

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

bool diff_options(Invocation *call, const Subject *subject, const Graph *graph,
                  DiffOptions *options) {
    double rtol = call->options->rtol, atol = call->options->atol;
    *options = (DiffOptions){.has_tolerance = rtol >= 0 || atol >= 0,
                             .rtol = rtol > 0 ? fmin(rtol, DBL_MAX) : 0,
                             .atol = atol > 0 ? fmin(atol, DBL_MAX) : 0,
                             .runs = (int)call->options->runs};
    return session_compiler(call->session, graph, subject->on, &options->on, call->diag) &&
           choose_target(NULL, subject->against, "ref", &options->against, call->diag);
}

static bool shows_progress(const Invocation *call) {
    return isatty(STDERR_FILENO) && !call->options->quiet && !call->session->is_quiet;
}

json_t *side_flags(const Invocation *call, const DiffOptions *sides) {
    const Host *host = &call->session->host;
    const TargetKind *on = sides->on.kind, *against = sides->against.kind;
    bool starts_slowly = on->starts_slowly || against->starts_slowly || bridge_pid(host);
    json_t *flags =
        json_pack("{s:s, s:s, s:b, s:b, s:b, s:b, s:b, s:i}", "on", sides->on.name, "against",
                  sides->against.name, "strict", is_strict(call), "shows_progress",
                  shows_progress(call), "starts_slowly", starts_slowly, "compiles_slowly",
                  on->compiles_slowly || against->compiles_slowly, "caches_compiles",
                  on->caches_compiles || against->caches_compiles, "jobs",
                  host->threads   ? host->threads
                  : starts_slowly ? 1
                                  : process_core_count());
    json_object_set_new(flags, "runs", json_integer(sides->runs));
    if (sides->has_tolerance)
        json_object_update_new(flags,
                               json_pack("{s:f, s:f}", "rtol", sides->rtol, "atol", sides->atol));
    return flags;
}

bool is_strict(const Invocation *call) {
    return call->options->strict || call->session->is_strict;
}

/* --calls takes A-B, A- or A. */
static bool choose_calls(const Invocation *call, json_t *settings) {
    const Options *options = call->options;
    if (options->every > 0)
        json_object_set_new(settings, "every", json_integer((json_int_t)options->every));
    if (!options->calls)
        return true;
    char *end;
    long first = strtol(options->calls, &end, 10), last = *end != '-' ? first
                                                          : *++end    ? strtol(end, &end, 10)
                                                                      : LONG_MAX;
    json_object_update_new(settings, json_pack("{s:I, s:I}", "first_call", (json_int_t)first,
                                               "last_call", (json_int_t)last));
    return (!*end && first >= 1 && last >= first) ||
           diag_fail(call->diag, "--calls takes A-B, with calls from 1, not '%s'", options->calls);
}

/* The line is there only while the program waits, so it never mixes with the program's own. */
static void show_progress(const Ruling *ruling) {
    fputs("\r\033[K", stderr);
    if (ruling)
        fprintf(stderr, "tgdb: call %d; %d kernel%s judged", ruling->checked.calls,
                ruling->checked.kernels, plural(ruling->checked.kernels));
}

bool program_options(Invocation *call, const Subject *subject, unsigned how,
                     ProgramOptions *options) {
    *options = (ProgramOptions){subject->program, .keeps_going = call->options->keeps_going,
                                .saves = how & WITH_REPLAY,
                                .show_progress = shows_progress(call) ? show_progress : NULL};
    options->command.settings = json_object();
    bool ok = diff_options(call, subject, NULL, &options->diff) &&
              choose_calls(call, options->command.settings);
    if (!subject->on && !call->session->has_target)
        options->diff.on = (Target){0};
    options->diff.skips_localising = how & WITH_REPLAY;
    options->diff.profiles = how & WITH_PROFILE;
    return ok;
}

static bool judge_program(Invocation *call, const Subject *subject, unsigned how, Ruling *ruling) {
    Session *session = call->session;
    ProgramOptions options;
    bool ok = program_options(call, subject, how, &options);
    options.counts_repeats = true;
    ok = ok &&
         (subject->is_stop ? watch_judge_again(session->live.watch, &options, ruling, call->diag)
                           : program_judge(&session->host, &options, ruling, call->diag));
    if (subject->is_stop && how & WITH_REPLAY) /* so far a rerun has to go */
        ruling->checked.calls = session->live.ruling.checked.calls;
    json_decref(options.command.settings);
    if (!ok || !(how & WITH_REPLAY) || !ruling_has_finding(ruling))
        return ok;
    return replay_case(&session->host, ruling->worst, call->diag);
}

/* A graph that a target cannot take costs only itself, unless that leaves nothing to judge. */
static bool judge_graphs(Invocation *call, const Subject *subject, unsigned how, Ruling *ruling) {
    Diag first = {0};
    VEC_EACH(one, subject->loaded.graphs) {
        Case next = {one->graph, one->label, one->number};
        if (!diff_options(call, subject, one->graph, &next.options))
            return false;
        next.options.profiles = how & WITH_PROFILE;
        Diag own = {0};
        if (ruling_judge(ruling, &call->session->host, &next, &own))
            continue;
        first = first.failure && own.failure == FAIL_UNAVAILABLE ? first : own;
        if (own.failure != FAIL_UNAVAILABLE)
            break;
        ruling_add_unchecked(ruling, one->label, own.message);
    }
    if (first.failure && (first.failure != FAIL_UNAVAILABLE || !ruling->worst))
        *call->diag = first;
    return !call->diag->failure;
}

static bool judge_until_failing(Invocation *call, const Subject *subject, unsigned how,
                                Ruling *ruling) {
    enum { MOST_TRIES = 7, SECONDS_FOR_TRIES = 1 };
    double deadline = clock_seconds() + SECONDS_FOR_TRIES;
    for (int tries = 1; judge_graphs(call, subject, how, ruling); tries++) {
        if (!(how & WITH_RETRIES) || ruling_has_finding(ruling) || tries == MOST_TRIES ||
            clock_seconds() > deadline)
            return true;
        ruling_free(ruling);
        *ruling = (Ruling){is_strict(call)};
    }
    return false;
}

bool with_ruling(Invocation *call, const Subject *subject, unsigned how, RulingHandler *act) {
    Ruling ruling = {is_strict(call)};
    bool ok = (subject->program.word_count ? judge_program : judge_until_failing)(call, subject,
                                                                                  how, &ruling);
    call->status = ruling_status(&ruling);
    ok = ok && act(call, subject, &ruling);
    bridge_use_setup(&call->session->host, NULL);
    ruling_free(&ruling);
    return ok;
}

static bool show_ruling(Invocation *call, const Subject *subject, const Ruling *ruling) {
    const Case *worst = ruling->worst;
    const Diff *diff = worst ? &worst->diff : NULL;
    json_t *report = ruling_as_json(ruling);
    if (!call->wants_json)
        display_ruling(&call->out, ruling);
    if (ruling->is_of_program && worst && worst->diff.verdict == CRASH)
        crash_save_inputs(call, worst->graph, report);
    else if (worst && diff->verdict == CRASH)
        crash_advise(call, subject, worst->graph,
                     str_equal(diff->side, "both") ? diff->on.name : diff->side, &diff->crash,
                     report);
    if (worst && worst->graph == call->session->graph)
        call->session->focus = diff->node;
    if (call->wants_json)
        session_print_json(call->session, json_incref(report));
    json_decref(report);
    return true;
}

static bool diff(Invocation *call, const Subject *subject) {
    return with_ruling(call, subject, 0, show_ruling);
}

static bool diff_command(Invocation *call) {
    return with_subject(call, diff);
}

const Command diff_commands[] = {
    {"diff", NULL, diff_command, JOBS, ANYWHERE | RUNS_PROGRAMS, TARGETS | FILES,
     "diff [GRAPH] [--on T] [--against T]", "tell a bug from noise, and find where it starts",
     "diff model.tg --on cuda --against cpu"},
    {NULL},
};
