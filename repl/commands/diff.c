/* diff.c: the `diff` command, and what others share with it. */
#include "repl/commands/diff.h"
#include "repl/crashes.h"
#include "repl/display/display.h"
#include "step/json.h"
#include "target/python/bridge.h"
#include <unistd.h>

#include <math.h>
#include <stdlib.h>

bool diff_options(Invocation *call, const Subject *subject, const Graph *graph,
                  DiffOptions *options) {
    double rtol = call->options->rtol, atol = call->options->atol;
    *options = (DiffOptions){.has_tolerance = rtol >= 0 || atol >= 0,
                             .rtol = rtol > 0 ? rtol : 0,
                             .atol = atol > 0 ? atol : 0,
                             .runs = (int)call->options->runs};
    return session_compiler(call->session, graph, subject->on, &options->on, call->diag) &&
           choose_target(NULL, subject->against, "ref", &options->against, call->diag);
}

bool check_against_reference(Invocation *call, const DiffOptions *options, const char *command) {
    return target_is_reference(&options->against) ||
           diag_fail(call->diag,
                     "%s holds one target against the reference; `diff` says which of two is wrong",
                     command);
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
    if (sides->has_tolerance)
        json_object_update_new(flags,
                               json_pack("{s:f, s:f}", "rtol", sides->rtol, "atol", sides->atol));
    return flags;
}

bool is_strict(const Invocation *call) {
    return call->options->strict || call->session->is_strict;
}

int verdict_status(const Invocation *call, Verdict verdict) {
    if (verdict == UNSURE)
        return STATUS_CANNOT_TELL;
    return verdict >= BUG || (verdict == PRECISION && is_strict(call)) ? STATUS_FINDING
                                                                       : STATUS_CLEAN;
}

/* Noise that a plain comparison would take for a failure, such as a result that is left open. */
static bool has_large_noise(const Diff *diffs, int count) {
    for (int place = 0; place < count; place++) {
        const Comparison *c = &diffs[place].finding.comparison;
        if (diffs[place].verdict == NOISE && (dtype_is_integral(c->dtype) || !isfinite(c->error)))
            return true;
    }
    return false;
}

/* A pass on a script's graphs says little if the script itself goes wrong, or has more. */
static bool doubt_import(Invocation *call, const Subject *subject, Diff *diffs, Diff *diff) {
    const Loaded *loaded = &subject->loaded;
    Text complaint = {0};
    bool is_own_target = str_equal(diff->on.name, loaded->graphs.items[0].graph->target);
    if (diff->verdict > NOISE || subject->options.number || !is_own_target)
        return true;
    if (loaded->script && !has_large_noise(diffs, loaded->graphs.count) &&
        !load_replay(&call->session->host, loaded, &subject->options, &complaint, call->diag))
        return false;
    if (complaint.length || loaded->is_partial) {
        diff->verdict = UNSURE;
        diff->finding = (Finding){0};
    }
    if (complaint.length)
        text_printf(&diff->note,
                    "the import lost the failure: its graphs pass, but under the real "
                    "torch.compile the script %s",
                    complaint.chars);
    else if (loaded->is_partial)
        text_puts(&diff->note, "the graphs that were imported pass, but others could not be");
    text_free(&complaint);
    return true;
}

/* Goes through the graphs, and gives the place of the first with the worst verdict, or -1. */
static int diff_each(Invocation *call, const Subject *subject, Diff *diffs, bool skips_localising) {
    int worst = 0;
    for (int place = 0; place < subject->loaded.graphs.count; place++) {
        Graph *graph = subject->loaded.graphs.items[place].graph;
        DiffOptions options;
        if (!diff_options(call, subject, graph, &options))
            return -1;
        options.skips_localising = skips_localising;
        if (!diff_targets(&call->session->host, graph, &options, &diffs[place], call->diag))
            return -1;
        worst = diffs[place].verdict > diffs[worst].verdict ? place : worst;
    }
    return worst;
}

static void free_diffs(Diff *diffs, int count) {
    for (int place = 0; place < count; place++)
        diff_free(&diffs[place]);
    free(diffs);
}

static void show_diffs(Invocation *call, const Subject *subject, const Diff *diffs, int worst) {
    const Loaded *loaded = &subject->loaded;
    json_t *report = diff_as_json(&diffs[worst]), *each = json_array();
    for (int place = 0; place < loaded->graphs.count; place++) {
        const LoadedGraph *one = &loaded->graphs.items[place];
        json_t *own = diff_as_json(&diffs[place]);
        json_object_update_new(
            own, json_pack("{s:i, s:o}", "graph", one->number, "label", json_text(one->label)));
        json_array_append_new(each, own);
        if (!call->wants_json && loaded->graphs.count > 1) {
            text_printf(&call->out, "graph %d, ", one->number);
            text_puts_lines(&call->out, one->label);
            text_puts(&call->out, ":\n");
        }
        if (!call->wants_json)
            display_diff(&call->out, &diffs[place]);
        if (place == worst && diffs[place].verdict == CRASH)
            crash_advise(call, subject, one->graph,
                         str_equal(diffs[place].side, "both") ? diffs[place].on.name
                                                              : diffs[place].side,
                         &diffs[place].crash, report);
    }
    if (loaded->graphs.count > 1)
        json_object_update_new(
            report,
            json_pack("{s:i, s:O}", "graph", loaded->graphs.items[worst].number, "graphs", each));
    if (call->wants_json)
        session_print_json(call->session, json_incref(report));
    json_decref(each);
    json_decref(report);
}

static bool diff(Invocation *call, const Subject *subject) {
    int count = subject->loaded.graphs.count;
    Diff *diffs = mem_alloc((size_t)count * sizeof *diffs);
    int worst = diff_each(call, subject, diffs, false);
    bool ok = worst >= 0 && doubt_import(call, subject, diffs, &diffs[worst]);
    if (ok) {
        show_diffs(call, subject, diffs, worst);
        if (subject->loaded.graphs.items[worst].graph == call->session->graph)
            call->session->focus = diffs[worst].node;
        call->status = verdict_status(call, diffs[worst].verdict);
    }
    free_diffs(diffs, count);
    return ok;
}

Graph *subject_worst_graph(Invocation *call, const Subject *subject) {
    int count = subject->loaded.graphs.count, place = 0;
    if (count > 1 && !call->options->test && !call->options->script) {
        Diff *diffs = mem_alloc((size_t)count * sizeof *diffs);
        place = diff_each(call, subject, diffs, true);
        free_diffs(diffs, count);
    }
    if (place < 0)
        return NULL;
    loaded_note_choice(&call->session->host, &subject->loaded, place);
    return subject->loaded.graphs.items[place].graph;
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
