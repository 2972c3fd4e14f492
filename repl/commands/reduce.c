/* reduce.c: reduce, diagnose and report, whose work is done in Lua. */
#include "repl/commands/diff.h"

#include "base/inputs.h"
#include "io/export.h"
#include "judge/json.h"
#include "repl/display/display.h"
#include "step/json.h"
#include "step/replay.h"
#include "step/rerun.h"
#include "target/python/bridge.h"
#include <string.h>

enum { MOST_OTHER_FAILURES = 3 };

static void set_path(json_t *flags, const char *key, const char *path) {
    if (path) /* it need not be UTF-8 */
        json_object_set_new(flags, key, json_string_nocheck(path));
}

/* small.tg gets small.passing.tg, small.other-1.tg and small.setup.py beside it, unless that is an
 * input. A program's own code goes to small.repro.py. */
static void add_result_paths(json_t *flags, const char *output, const Graph *graph) {
    Arena arena = {0};
    const char *suffix = export_graph_suffix(output);
    int stem = (int)(strlen(output) - (str_ends_with(output, suffix) ? strlen(suffix) : 0));
    const char *passing = arena_printf(&arena, "%.*s.passing%s", stem, output, suffix);
    bool has_neighbours = !file_is_stream(output);
    json_t *others = json_array();
    for (int number = 1; has_neighbours && number <= MOST_OTHER_FAILURES; number++) {
        const char *path = arena_printf(&arena, "%.*s.other-%d%s", stem, output, number, suffix);
        if (!inputs_contain(path))
            json_array_append_new(others, json_string_nocheck(path));
    }
    const char *setup = arena_printf(&arena, "%.*s.setup.py", stem, output);
    set_path(flags, "setup_file", has_neighbours && !inputs_contain(setup) ? setup : NULL);
    set_path(flags, "output", output);
    set_path(flags, "candidate_suffix",
             str_equal(suffix, ".tg") ? export_graph_suffix(graph && graph->path ? graph->path : "")
                                      : suffix);
    set_path(flags, "excerpt_output",
             has_neighbours ? arena_printf(&arena, "%.*s.repro.py", stem, output) : output);
    set_path(flags, "passing", has_neighbours && !inputs_contain(passing) ? passing : NULL);
    json_object_update_new(flags,
                           json_pack("{s:o, s:b}", "others", others, "is_stream", !has_neighbours));
    arena_release(&arena);
}

static json_t *reduce_flags(const Invocation *call, const DiffOptions *sides) {
    const Options *options = call->options;
    json_t *flags = side_flags(call, sides);
    if (options->test_exit >= 0 || !options->test_output)
        json_object_set_new(flags, "test_exit",
                            json_integer(options->test_exit > 0 ? (int)options->test_exit : 0));
    set_path(flags, "test", options->test);
    set_path(flags, "test_output", options->test_output);
    set_path(flags, "script", options->script);
    return flags;
}

static void display_field(Text *out, const char *title, const json_t *field) {
    for (size_t i = 0; i < json_array_size(field); i++)
        display_field(out, title, json_array_get(field, i));
    if (json_is_string(field)) {
        text_puts(out, title);
        text_puts_lines(out, json_string_value(field));
        text_puts(out, str_ends_with(json_string_value(field), "\n") ? "" : "\n");
    }
}

/* For a failure that no graph shows. */
static void display_excerpt(Text *out, const json_t *summary) {
    if (json_object_get(summary, "repro"))
        text_printf(out, "reduced to %lld lines of the program in %lld trials; wrote %s\n",
                    json_integer_at(summary, "lines"), json_integer_at(summary, "trials"),
                    json_text_at(summary, "repro"));
    else
        text_puts(out, "it could not be reduced\n");
    display_field(out, "  the graph of the call is in ", json_object_get(summary, "saved_call"));
}

static void display_shrinking(Text *out, const json_t *summary) {
    json_int_t ops = json_integer_at(summary, "ops");
    json_int_t trials = json_integer_at(summary, "trials");
    text_printf(out, "reduced from %lld to %lld op%s in %lld trial%s and %.1f s; wrote %s\n",
                json_integer_at(summary, "ops_before"), ops, plural(ops), trials, plural(trials),
                json_number_value(json_object_get(summary, "seconds")),
                json_text_at(summary, "output"));
    if (json_object_get(summary, "flaky"))
        text_printf(
            out, "  it is flaky: it shows in about %.0f%% of the runs, so trials were repeated\n",
            100 * json_number_value(json_object_get(summary, "flaky")));
    display_field(out, "  it needs ", json_object_get(summary, "needs"));
    display_field(out, "  it needs --load-python ", json_object_get(summary, "setup"));
    display_field(out, "  the nearest passing graph is ", json_object_get(summary, "passing"));
    display_field(out, "  another failure is in ", json_object_get(summary, "others"));
}

static void display_result(Text *out, const json_t *summary) {
    (json_object_get(summary, "ops") ? display_shrinking : display_excerpt)(out, summary);
}

static void display_reduction(Text *out, const json_t *summary) {
    display_result(out, summary);
    display_field(out, "  it is ", json_object_get(summary, "site"));
    display_field(out, "", json_object_get(summary, "check"));
}

static void display_diagnosis(Text *out, const json_t *summary) {
    static const char *const fields[][2] = {
        {"", "listing"},
        {"", "failure"},
        {"  from ", "origin"},
        {"  ", "site"},
        {"guilty: ", "guilty"},
        {"  note: ", "bisect_note"},
        {"it goes away with:\n", "workaround"},
        {"", "check"},
        {"The earlier report is now ", "earlier"},
        {"The report is ", "report"},
        {"To see it in a browser, open ", "page"},
        {"", "privacy"},
    };
    display_result(out, summary);
    for (int i = 0; i < COUNT_OF(fields); i++)
        display_field(out, fields[i][0], json_object_get(summary, fields[i][1]));
}

/* Releases `summary`, which is NULL after a failure. There is no ruling with a test of the user's.
 */
static bool show(Invocation *call, const Ruling *ruling, json_t *summary,
                 void (*display)(Text *, const json_t *)) {
    if (!summary)
        return false;
    if (ruling)
        json_add_ruling(summary, ruling);
    if (call->wants_json) {
        session_print_json(call->session, summary);
        return true;
    }
    if (ruling)
        display_verdict(&call->out, ruling_verdict(ruling));
    else
        text_puts(&call->out, "interesting: ");
    display(&call->out, summary);
    if (ruling)
        display_unchecked(&call->out, ruling);
    json_decref(summary);
    return true;
}

/* The module gets the whole graph, the flags, and the graph that shows the failure; a program may
 * have neither graph. Releases `flags`. NULL if the call has failed, now or before. */
static json_t *call_lua(Invocation *call, const char *module, const Ruling *ruling, Graph *graph,
                        json_t *flags) {
    const Case *shown = ruling ? replay_of(ruling) : &(Case){graph};
    json_t *summary = call->diag->failure
                          ? NULL
                          : script_call_with(session_script(call->session), module, graph, flags,
                                             shown ? shown->graph : NULL, call->diag);
    json_decref(flags);
    return summary;
}

static bool reduce_graph(Invocation *call, const Ruling *ruling, Graph *graph, json_t *flags) {
    add_result_paths(flags, call->options->output, graph);
    const json_t *excerpt = json_object_get(flags, "excerpt");
    call->status = excerpt && !json_text_at(excerpt, "text") ? STATUS_CANNOT_TELL : STATUS_CLEAN;
    return show(call, ruling, call_lua(call, "tg.commands.reduce", ruling, graph, flags),
                display_reduction);
}

static void add_program_flags(json_t *flags, const Ruling *ruling) {
    Text site = {0};
    display_site(&site, &ruling->worst->site);
    set_path(flags, "site", site.chars);
    if (ruling->worst->replayed)
        json_object_set_new(flags, "replayed", diff_as_json(&ruling->worst->replayed->diff));
    text_free(&site);
}

static void add_excerpt(Invocation *call, json_t *flags, const Ruling *ruling) {
    if (!replay_of(ruling) && !call->diag->failure)
        json_object_set_new(flags, "excerpt",
                            rerun_for_excerpt(&call->session->host, ruling, call->diag));
}

/* Lua bisects graphs, and cannot run the program. */
static void add_blame(Invocation *call, const Subject *subject, json_t *flags,
                      const Ruling *ruling) {
    Bisection b = {0};
    if (!replay_of(ruling) && !call->diag->failure && bisect_ruling(call, subject, ruling, &b)) {
        json_t *blame = bisection_as_json(ruling, &b);
        Diff blamed = case_blamed(ruling->worst);
        display_add_wording(blame, &blamed, &b);
        json_object_set_new(flags, "blame", blame);
    }
    bisection_free(&b);
}

/* The flags for the worst case, with the ruling as `first`. */
static json_t *finding_flags(const Invocation *call, const Subject *subject, const Ruling *ruling) {
    json_t *flags = reduce_flags(call, &ruling->worst->options);
    json_object_set_new(flags, "first", ruling_as_json(ruling));
    set_path(flags, "setup", bridge_setup(&call->session->host));
    if (ruling->is_of_program && ruling_has_finding(ruling))
        add_program_flags(flags, ruling);
    for (int place = 0; place < subject->loaded.graphs.count; place++)
        if (subject->loaded.graphs.items[place].graph == ruling->worst->graph)
            loaded_note_choice(&call->session->host, &subject->loaded, place);
    return flags;
}

static bool fail_for_nothing(Invocation *call, const Ruling *ruling, const char *verb) {
    diag_fail_as(call->diag, ruling_status(ruling) ? FAIL_UNAVAILABLE : FAIL_INPUT,
                 "nothing to %s: ", verb);
    if (ruling->worst)
        diag_append(call->diag, "%s against %s", ruling->worst->diff.on.name,
                    ruling->worst->diff.against.name);
    diag_append(call->diag, "%s is %s", ruling->worst ? "" : "the program",
                verdict_names[ruling_verdict(ruling)]);
    VEC_EACH(part, ruling->unchecked)
        diag_append(call->diag, "\n  not checked: %s: %s", part->what, part->why);
    return false;
}

static bool reduce_finding(Invocation *call, const Subject *subject, const Ruling *ruling) {
    if (!ruling_has_finding(ruling))
        return fail_for_nothing(call, ruling, "reduce");
    json_t *flags = finding_flags(call, subject, ruling);
    add_excerpt(call, flags, ruling);
    return reduce_graph(call, ruling, ruling->worst->graph, flags);
}

static bool reduce(Invocation *call, const Subject *subject) {
    const Options *options = call->options;
    if (!options->output)
        return diag_fail(call->diag, "say where the result goes, with -o FILE");
    if (options->test && options->script)
        return diag_fail(call->diag, "give --test or --script, not both");
    if ((options->test_output || options->test_exit >= 0) && !options->test)
        return diag_fail(call->diag, "%s needs --test",
                         options->test_output ? "--test-output" : "--test-exit");
    if (!export_graph_suffix(options->output))
        return diag_fail(call->diag, "reduce writes a .tg file, or .mlir, .onnx or .nvfuser.py; "
                                     "`export` turns that into a program");
    if (!options->test && !options->script)
        return with_ruling(call, subject, WITH_RETRIES | WITH_REPLAY, reduce_finding);
    Graph *graph = subject_graph(call, subject);
    DiffOptions sides;
    return diff_options(call, subject, graph, &sides) &&
           reduce_graph(call, NULL, graph, reduce_flags(call, &sides));
}

static void add_version(Invocation *call, Text *versions, const Target *target) {
    Text found = {0};
    if (target->kind->check)
        target->kind->check(&call->session->host, target, &found, call->diag);
    text_printf(versions, "; %s%s%s", target->name, found.length ? ": " : "", text_str(&found));
    text_free(&found);
}

static json_t *report_flags(Invocation *call, const Subject *subject, const Ruling *ruling) {
    const Diff *diff = &ruling->worst->diff;
    json_t *flags = finding_flags(call, subject, ruling);
    Text versions = {0};
    text_printf(&versions, "tgdb %s", tgdb_version);
    add_version(call, &versions, &diff->on);
    if (!target_is_reference(&diff->against))
        add_version(call, &versions, &diff->against);
    set_path(flags, "versions", versions.chars);
    set_path(flags, "input",
             ruling->is_of_program ? subject->program.words[0] : ruling->worst->graph->path);
    set_path(flags, "python", bridge_python(&call->session->host));
    add_blame(call, subject, flags, ruling);
    text_free(&versions);
    return flags;
}

static const char *report_folder(const Invocation *call) {
    return call->options->output ? call->options->output : "tgdb-report";
}

static json_t *write_diagnosis(Invocation *call, const Subject *subject, const Ruling *ruling) {
    Arena arena = {0};
    Graph *graph = ruling->worst->graph;
    const char *folder = report_folder(call);
    json_t *flags = report_flags(call, subject, ruling);
    add_result_paths(flags, arena_printf(&arena, "%s/repro.tg", folder), graph);
    set_path(flags, "folder", folder);
    add_excerpt(call, flags, ruling);
    json_object_set_new(flags, "timeout", json_real(call->session->host.timeout));
    arena_release(&arena);
    return call_lua(call, "tg.commands.diagnose", ruling, graph, flags);
}

static bool diagnose_ruling(Invocation *call, const Subject *subject, const Ruling *ruling) {
    bool has_finding = ruling_has_finding(ruling);
    if (!has_finding && !call->wants_json) {
        display_ruling(&call->out, ruling);
        return true;
    }
    json_t *summary =
        has_finding ? write_diagnosis(call, subject, ruling)
                    : json_pack("{s:o}", "note",
                                json_text(ruling->worst ? ruling->worst->diff.note.chars : NULL));
    if (summary) /* Lua's tables cannot hold null */
        json_object_update_missing_new(summary, json_pack("{s:n, s:n, s:n, s:n, s:i}", "node",
                                                          "side", "pass", "rule", "trials", 1));
    return show(call, ruling, summary, display_diagnosis);
}

static bool diagnose(Invocation *call, const Subject *subject) {
    Text repro = {0};
    const char *folder = report_folder(call);
    text_printf(&repro, "%s/repro.tg", folder);
    bool ok = (!file_is_regular(folder) ||
               diag_fail(call->diag, "%s is a file, and diagnose fills a folder", folder)) &&
              inputs_check_output(repro.chars, call->diag);
    text_free(&repro);
    return ok &&
           with_ruling(call, subject, WITH_PROFILE | WITH_RETRIES | WITH_REPLAY, diagnose_ruling);
}

static void display_page(Text *out, const json_t *summary) {
    display_field(out, "wrote ", json_object_get(summary, "page"));
    display_field(out, "  it is ", json_object_get(summary, "site"));
    display_field(out, "The earlier report is now ", json_object_get(summary, "earlier"));
    display_field(out, "", json_object_get(summary, "privacy"));
}

static bool write_page(Invocation *call, const Subject *subject, const Ruling *ruling) {
    if (!ruling->worst)
        return fail_for_nothing(call, ruling, "draw");
    json_t *flags = report_flags(call, subject, ruling);
    set_path(flags, "page", call->options->output);
    json_object_set_new(flags, "is_of_program", json_boolean(ruling->is_of_program));
    return show(call, ruling,
                call_lua(call, "tg.commands.report", ruling, ruling->worst->graph, flags),
                display_page);
}

static bool report(Invocation *call, const Subject *subject) {
    return with_ruling(call, subject, WITH_PROFILE | WITH_REPLAY, write_page);
}

static bool report_command(Invocation *call) {
    return with_subject(call, report);
}

static bool reduce_command(Invocation *call) {
    return with_subject(call, reduce);
}

static bool diagnose_command(Invocation *call) {
    return with_subject(call, diagnose);
}

const Command reduce_commands[] = {
    {"reduce", NULL, reduce_command, JOBS, ANYWHERE | RUNS_PROGRAMS | WRITES_FILE, TARGETS | FILES,
     "reduce [GRAPH] -o OUT [--on T | --test CMD | --script S.lua]", "shrink a failing graph",
     "reduce model.tg --on cpu -o small.tg"},
    {"diagnose", NULL, diagnose_command, JOBS, ANYWHERE | RUNS_PROGRAMS | FILLS_FOLDER,
     TARGETS | FILES, "diagnose [GRAPH] [--on T] [-o FOLDER]",
     "diff, reduce and bisect, and write a bug report", "diagnose bug.py --on inductor -o report"},
    {"report", NULL, report_command, JOBS, ANYWHERE | RUNS_PROGRAMS | WRITES_FILE, TARGETS | FILES,
     "report [GRAPH] [--on T] [-o FILE.html]", "diff and bisect, and show the result on a web page",
     "report model.tg --on cpu -o bug.html"},
    {NULL},
};
