/* reduce.c: reduce, diagnose and report, whose work is done in Lua. */
#include "repl/commands/diff.h"

#include "io/export.h"
#include "judge/json.h"
#include "repl/display/display.h"
#include <string.h>
#include <unistd.h>

enum { MOST_OTHER_FAILURES = 3 };

static const char *text_at(const json_t *summary, const char *key) {
    return json_string_value(json_object_get(summary, key));
}

static void set_path(json_t *flags, const char *key, const char *path) {
    if (path) /* it need not be UTF-8 */
        json_object_set_new(flags, key, json_string_nocheck(path));
}

/* small.tg gets small.passing.tg and small.other-1.tg beside it, unless that is the input. */
static void add_result_paths(json_t *flags, const char *output, const char *input) {
    Arena arena = {0};
    const char *suffix = export_graph_suffix(output);
    int stem = (int)(strlen(output) - (str_ends_with(output, suffix) ? strlen(suffix) : 0));
    const char *passing = arena_printf(&arena, "%.*s.passing%s", stem, output, suffix);
    bool has_neighbours = !str_starts_with(output, "/dev/");
    json_t *others = json_array();
    for (int number = 1; has_neighbours && number <= MOST_OTHER_FAILURES; number++) {
        const char *path = arena_printf(&arena, "%.*s.other-%d%s", stem, output, number, suffix);
        if (!file_same(input, path))
            json_array_append_new(others, json_string_nocheck(path));
    }
    set_path(flags, "output", output);
    set_path(flags, "candidate_suffix",
             str_equal(suffix, ".tg") ? export_graph_suffix(input) : suffix);
    set_path(flags, "passing", has_neighbours && !file_same(input, passing) ? passing : NULL);
    json_object_set_new(flags, "others", others);
    arena_release(&arena);
}

static const char *input_path(const Subject *subject) {
    const char *path = subject->loaded.graphs.items[0].graph->path;
    return path ? path : "";
}

static bool check_not_input(Invocation *call, const Subject *subject, const char *path) {
    return !file_same(input_path(subject), path) ||
           diag_fail(call->diag, "%s is the input, which is never overwritten; choose another -o",
                     path);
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

static void display_reduction(Text *out, const json_t *summary) {
    json_int_t ops = json_integer_value(json_object_get(summary, "ops"));
    json_int_t trials = json_integer_value(json_object_get(summary, "trials"));
    display_verdict(out, text_at(summary, "verdict"));
    text_printf(out, "reduced from %lld to %lld op%s in %lld trial%s and %.1f s; wrote %s\n",
                json_integer_value(json_object_get(summary, "ops_before")), ops, plural(ops),
                trials, plural(trials), json_number_value(json_object_get(summary, "seconds")),
                text_at(summary, "output"));
    if (json_object_get(summary, "flaky"))
        text_printf(
            out, "  it is flaky: it shows in about %.0f%% of the runs, so trials were repeated\n",
            100 * json_number_value(json_object_get(summary, "flaky")));
    display_field(out, "  it needs ", json_object_get(summary, "needs"));
    display_field(out, "  the nearest passing graph is ", json_object_get(summary, "passing"));
    display_field(out, "  another failure is in ", json_object_get(summary, "others"));
}

static void display_diagnosis(Text *out, const json_t *summary) {
    static const char *const fields[][2] = {
        {"", "listing"},
        {"", "failure"},
        {"  from ", "origin"},
        {"  note: ", "note"},
        {"guilty: ", "guilty"},
        {"  note: ", "bisect_note"},
        {"it goes away with:\n", "workaround"},
        {"", "check"},
        {"The report is ", "report"},
        {"To see it in a browser, open ", "page"},
    };
    if (text_at(summary, "output"))
        display_reduction(out, summary);
    else
        text_printf(out, "%s: nothing to diagnose\n", text_at(summary, "verdict"));
    for (int i = 0; i < COUNT_OF(fields); i++)
        display_field(out, fields[i][0], json_object_get(summary, fields[i][1]));
}

static void show(Invocation *call, json_t *summary, void (*display)(Text *, const json_t *)) {
    if (call->wants_json)
        session_print_json(call->session, json_incref(summary));
    else
        display(&call->out, summary);
}

/* Releases `flags`. */
static bool reduce_graph(Invocation *call, const Subject *subject, Graph *graph, json_t *flags) {
    add_result_paths(flags, call->options->output, input_path(subject));
    json_t *summary =
        script_call(session_script(call->session), "tg.commands.reduce", graph, flags, call->diag);
    if (summary)
        show(call, summary, display_reduction);
    call->status = STATUS_CLEAN;
    json_decref(flags);
    json_decref(summary);
    return !call->diag->failure;
}

/* The flags for the worst case, with the ruling as `first`. */
static json_t *finding_flags(const Invocation *call, const Subject *subject, const Ruling *ruling) {
    json_t *flags = reduce_flags(call, &ruling->worst->options);
    json_object_set_new(flags, "first", ruling_as_json(ruling));
    for (int place = 0; place < subject->loaded.graphs.count; place++)
        if (subject->loaded.graphs.items[place].graph == ruling->worst->graph)
            loaded_note_choice(&call->session->host, &subject->loaded, place);
    return flags;
}

static bool reduce_finding(Invocation *call, const Subject *subject, const Ruling *ruling) {
    const Diff *diff = &ruling->worst->diff;
    if (ruling_has_finding(ruling))
        return reduce_graph(call, subject, ruling->worst->graph,
                            finding_flags(call, subject, ruling));
    diag_fail_as(call->diag, ruling_status(ruling) ? FAIL_UNAVAILABLE : FAIL_INPUT,
                 "nothing to reduce: %s against %s is %s", diff->on.name, diff->against.name,
                 verdict_names[ruling_verdict(ruling)]);
    VEC_EACH(part, ruling->unchecked)
        diag_append(call->diag, "\n  not checked: %s: %s", part->what, part->why);
    return false;
}

static bool reduce(Invocation *call, const Subject *subject) {
    const Options *options = call->options;
    if (!options->output)
        return diag_fail(call->diag, "say where the result goes, with -o FILE");
    if (!check_not_input(call, subject, options->output))
        return false;
    if (options->test && options->script)
        return diag_fail(call->diag, "give --test or --script, not both");
    if (options->test_output && !options->test)
        return diag_fail(call->diag, "--test-output needs --test");
    if (!export_graph_suffix(options->output))
        return diag_fail(call->diag, "reduce writes a .tg file, or .mlir, .onnx or .nvfuser.py; "
                                     "`export` turns that into a program");
    if (!options->test && !options->script)
        return with_ruling(call, subject, WITH_RETRIES, reduce_finding);
    Graph *graph = subject_graph(call, subject);
    DiffOptions sides;
    return diff_options(call, subject, graph, &sides) &&
           reduce_graph(call, subject, graph, reduce_flags(call, &sides));
}

static bool add_versions(Invocation *call, json_t *flags, const Target *target) {
    Text versions = {0};
    text_printf(&versions, "tgdb %s; %s%s", tgdb_version, target->name,
                target->kind->check ? ": " : "");
    bool ok = !target->kind->check ||
              target->kind->check(&call->session->host, target, &versions, call->diag);
    set_path(flags, "versions", versions.chars);
    text_free(&versions);
    return ok;
}

/* Lua's tables cannot hold null. */
static void add_absent_keys(json_t *summary) {
    json_object_update_missing_new(summary, json_pack("{s:n, s:n, s:n, s:n, s:i}", "node", "side",
                                                      "pass", "rule", "trials", 1));
}

static const char *report_folder(const Invocation *call) {
    return call->options->output ? call->options->output : "tgdb-report";
}

static json_t *write_diagnosis(Invocation *call, const Subject *subject, const Ruling *ruling) {
    Arena arena = {0};
    Graph *graph = ruling->worst->graph;
    const char *folder = report_folder(call);
    json_t *flags = finding_flags(call, subject, ruling), *summary = NULL;
    add_result_paths(flags, arena_printf(&arena, "%s/repro.tg", folder), input_path(subject));
    set_path(flags, "folder", folder);
    set_path(flags, "input", graph->path);
    json_object_set_new(flags, "timeout", json_real(call->session->host.timeout));
    bool is_new = !file_exists(folder);
    if (add_versions(call, flags, &ruling->worst->diff.on) && file_make_folders(folder, call->diag))
        summary = script_call(session_script(call->session), "tg.commands.diagnose", graph, flags,
                              call->diag);
    if (is_new)
        rmdir(folder); /* which fails unless nothing was written */
    json_decref(flags);
    arena_release(&arena);
    return summary;
}

static bool diagnose_ruling(Invocation *call, const Subject *subject, const Ruling *ruling) {
    json_t *summary = ruling_has_finding(ruling)
                          ? write_diagnosis(call, subject, ruling)
                          : json_pack("{s:o}", "note", json_text(ruling->worst->diff.note.chars));
    if (!summary)
        return false;
    add_absent_keys(summary);
    json_add_ruling(summary, ruling);
    show(call, summary, display_diagnosis);
    if (!call->wants_json)
        display_unchecked(&call->out, ruling);
    json_decref(summary);
    return true;
}

static bool check_not_a_repro(Invocation *call, const Subject *subject, const char *folder) {
    Text path = {0};
    text_printf(&path, "%s/%s", folder, path_base(input_path(subject)));
    bool ok = !str_starts_with(path_base(path.chars), "repro.") ||
              check_not_input(call, subject, path.chars);
    text_free(&path);
    return ok;
}

static bool diagnose(Invocation *call, const Subject *subject) {
    if (call->options->test || call->options->script)
        return diag_fail(call->diag, "--test and --script are for `reduce`");
    Arena arena = {0};
    const char *folder = report_folder(call);
    const char *output = arena_printf(&arena, "%s/repro.tg", folder);
    bool ok = check_not_input(call, subject, output) && check_not_a_repro(call, subject, folder) &&
              with_ruling(call, subject, WITH_PROFILE | WITH_RETRIES, diagnose_ruling);
    arena_release(&arena);
    return ok;
}

static void display_page(Text *out, const json_t *summary) {
    display_verdict(out, text_at(summary, "verdict"));
    display_field(out, "wrote ", json_object_get(summary, "page"));
}

static const char *page_path(const Invocation *call) {
    return call->options->output ? call->options->output : "report.html";
}

static bool write_page(Invocation *call, const Subject *subject, const Ruling *ruling) {
    Graph *graph = ruling->worst->graph;
    json_t *flags = finding_flags(call, subject, ruling), *summary = NULL;
    set_path(flags, "page", page_path(call));
    set_path(flags, "input", graph->path);
    if (add_versions(call, flags, &ruling->worst->diff.on))
        summary = script_call(session_script(call->session), "tg.commands.report", graph, flags,
                              call->diag);
    if (summary) {
        json_add_ruling(summary, ruling);
        show(call, summary, display_page);
    }
    if (summary && !call->wants_json)
        display_unchecked(&call->out, ruling);
    json_decref(flags);
    json_decref(summary);
    return !call->diag->failure;
}

static bool report(Invocation *call, const Subject *subject) {
    return check_not_input(call, subject, page_path(call)) &&
           with_ruling(call, subject, WITH_PROFILE, write_page);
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
    {"reduce", NULL, reduce_command, JOBS, ANYWHERE, TARGETS | FILES,
     "reduce [GRAPH] -o OUT [--on T | --test CMD | --script S.lua]", "shrink a failing graph",
     "reduce model.tg --on cpu -o small.tg"},
    {"diagnose", NULL, diagnose_command, JOBS, ANYWHERE, TARGETS | FILES,
     "diagnose [GRAPH] [--on T] [-o FOLDER]", "diff, reduce and bisect, and write a bug report",
     "diagnose bug.py --on inductor -o report"},
    {"report", NULL, report_command, JOBS, ANYWHERE, TARGETS | FILES,
     "report [GRAPH] [--on T] [-o FILE.html]", "diff and bisect, and show the result on a web page",
     "report model.tg --on cpu -o bug.html"},
    {NULL},
};
