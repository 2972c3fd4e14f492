/* diff.c: the `diff` command, and what others share with it. */
#include "repl/commands/diff.h"
#include "repl/crashes.h"
#include "repl/display/display.h"
#include "step/json.h"
#include "target/python/bridge.h"
#include <unistd.h>

#include <float.h>
#include <math.h>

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

json_t *side_flags(const Invocation *call, const DiffOptions *sides) {
    const Host *host = &call->session->host;
    const TargetKind *on = sides->on.kind, *against = sides->against.kind;
    bool starts_slowly = on->starts_slowly || against->starts_slowly || bridge_pid(host);
    bool shows_progress =
        isatty(STDERR_FILENO) && !call->options->quiet && !call->session->is_quiet;
    json_t *flags =
        json_pack("{s:s, s:s, s:b, s:b, s:b, s:b, s:b, s:i}", "on", sides->on.name, "against",
                  sides->against.name, "strict", is_strict(call), "shows_progress", shows_progress,
                  "starts_slowly", starts_slowly, "compiles_slowly",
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

/* Noise that a plain comparison would take for a failure, such as a result that is left open. */
static bool has_large_noise(const Ruling *ruling) {
    VEC_EACH(one, ruling->cases) {
        const Comparison *c = &(*one)->diff.finding.comparison;
        if ((*one)->diff.verdict == NOISE && (dtype_is_integral(c->dtype) || !isfinite(c->error)))
            return true;
    }
    return false;
}

/* A pass on a script's graphs says little if the script itself goes wrong. */
static bool doubt_import(Invocation *call, const Subject *subject, Ruling *ruling) {
    const Loaded *loaded = &subject->loaded;
    if (!loaded->script || ruling_status(ruling) || subject->options.number ||
        has_large_noise(ruling) ||
        !str_equal(ruling->worst->diff.on.name, ruling->worst->graph->target))
        return true;
    Text complaint = {0};
    bool ok = load_replay(&call->session->host, loaded, &subject->options, &complaint, call->diag);
    if (complaint.length)
        ruling_add_unchecked(ruling, "the script under the real torch.compile", complaint.chars);
    text_free(&complaint);
    return ok;
}

/* A graph that a target cannot take costs only itself, unless that leaves nothing to judge. */
static bool judge_graphs(Invocation *call, const Subject *subject, unsigned how, Ruling *ruling) {
    Diag first = {0};
    *ruling = (Ruling){is_strict(call)};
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

bool with_ruling(Invocation *call, const Subject *subject, unsigned how, RulingHandler *act) {
    enum { MOST_TRIES = 7, SECONDS_FOR_TRIES = 1 };
    double deadline = clock_seconds() + SECONDS_FOR_TRIES;
    Ruling ruling;
    bool ok = judge_graphs(call, subject, how, &ruling);
    for (int tries = 1; ok && how & WITH_RETRIES && !ruling_has_finding(&ruling) &&
                        tries < MOST_TRIES && clock_seconds() < deadline;
         tries++) {
        ruling_free(&ruling);
        ok = judge_graphs(call, subject, how, &ruling);
    }
    ok = ok && doubt_import(call, subject, &ruling);
    call->status = ruling_status(&ruling);
    ok = ok && act(call, subject, &ruling);
    ruling_free(&ruling);
    return ok;
}

static bool show_ruling(Invocation *call, const Subject *subject, const Ruling *ruling) {
    const Case *worst = ruling->worst;
    const Diff *diff = &worst->diff;
    json_t *report = ruling_as_json(ruling);
    if (!call->wants_json)
        display_ruling(&call->out, ruling);
    if (diff->verdict == CRASH)
        crash_advise(call, subject, worst->graph,
                     str_equal(diff->side, "both") ? diff->on.name : diff->side, &diff->crash,
                     report);
    if (worst->graph == call->session->graph)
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
    {"diff", NULL, diff_command, JOBS, ANYWHERE, TARGETS | FILES,
     "diff [GRAPH] [--on T] [--against T]", "tell a bug from noise, and find where it starts",
     "diff model.tg --on cuda --against cpu"},
    {NULL},
};
