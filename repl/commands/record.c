/* record.c: `record`, and `diff` and `report` of two recordings, whose work is done in Lua. */
#include "repl/commands/record.h"

#include "io/run_folder.h"
#include "judge/json.h"
#include "repl/commands/diff.h"
#include "repl/display/colour.h"
#include "repl/display/display.h"
#include "step/replay.h"
#include "target/python/bridge.h"
#include <string.h>

static bool is_named(const Invocation *call, const char *names) {
    return str_is_listed(names, call->command->name);
}

bool recording_names_target(const char *name) {
    return !name || target_find(name, &(Target){0}, &(Diag){0});
}

/* With --on, its graph is wanted on that target. */
bool recording_answers(const Invocation *call, const Subject *subject, const char *path) {
    if (run_folder_is_one(subject->against) || !recording_names_target(subject->against))
        return true;
    return !subject->on && !subject->against &&
           (is_named(call, " diff ") ||
            (is_named(call, " diagnose ") && !run_folder_has_graph(path)));
}

/* The folder may be a stranger's. */
static void display_lines(Text *out, const char *lines) {
    for (size_t length; lines && *lines; lines += length + (lines[length] != '\0')) {
        length = strcspn(lines, "\n");
        text_puts_printable(out, lines, length);
        text_puts(out, "\n");
    }
}

static bool show_saved_ruling(Invocation *call, const char *path) {
    json_auto_t *manifest = run_folder_read(path, call->diag);
    json_t *ruling = json_object_get(manifest, "ruling");
    if (!manifest)
        return false;
    if (!ruling)
        return diag_fail_as(call->diag, FAIL_UNAVAILABLE,
                            "%s was cut short, and has no verdict; its values can still be held "
                            "--against another recording",
                            path);
    call->status = (int)json_integer_at(manifest, "status");
    if (call->wants_json)
        session_print_json(call->session, json_incref(ruling));
    else
        display_lines(&call->out, json_text_at(manifest, "text"));
    if (call->status == STATUS_FINDING && is_named(call, " diagnose "))
        host_note(&call->session->host,
                  "no graph shows this, so a repro needs `diagnose` on the program itself");
    return true;
}

static json_t *side_of(const char *path, Diag *d) {
    json_t *manifest = run_folder_read(path, d);
    json_object_set_new(manifest, "path", json_text(path));
    return manifest;
}

static Verdict verdict_named(const char *name) {
    Verdict verdict = EXACT;
    while (verdict < CRASH && !str_equal(verdict_names[verdict], name))
        verdict++;
    return verdict;
}

static bool compare(Invocation *call, const Subject *subject) {
    const Options *options = call->options;
    if (!run_folder_is_one(subject->against))
        return diag_fail(call->diag, "%s is neither a recording nor a target", subject->against);
    if (!is_named(call, " diff report ") || subject->on || options->rtol >= 0 || options->atol >= 0)
        return diag_fail(
            call->diag,
            "two recordings are compared by diff or report, with no --on and no tolerance");
    json_auto_t *flags = json_pack(
        "{s:o?, s:o?, s:b, s:o, s:s}", "on", side_of(subject->recording, call->diag), "against",
        side_of(subject->against, call->diag), "draws", is_named(call, " report "), "page",
        json_text(options->output), "version", tgdb_version);
    json_auto_t *found = call->diag->failure
                             ? NULL
                             : script_call(session_script(call->session), "tg.commands.compare",
                                           NULL, flags, call->diag);
    if (!found)
        return false;
    Verdict verdict = verdict_named(json_text_at(found, "verdict"));
    call->status = verdict_status(verdict, false);
    if (call->wants_json) {
        json_object_del(found, "text");
        session_print_json(call->session, json_incref(found));
        return true;
    }
    display_verdict(&call->out, verdict);
    display_lines(&call->out, json_text_at(found, "text"));
    return true;
}

bool recording_answer(Invocation *call, const Subject *subject) {
    return subject->against ? compare(call, subject) : show_saved_ruling(call, subject->recording);
}

static void display_plainly(Text *out, const Ruling *ruling) {
    bool had_colour = colour_is_on();
    colour_switch(false);
    display_ruling(out, ruling);
    colour_switch(had_colour);
}

static bool save_ruling(Invocation *call, Ruling *ruling) {
    const char *path = call->options->output;
    bool has_news = ruling_has_finding(ruling) || ruling->unchecked.count;
    if (!run_folder_finish(&call->session->host, path, ruling, display_plainly, call->diag))
        return false;
    if (call->wants_json) {
        json_t *json = ruling_as_json(ruling);
        json_object_set_new(json, "recording", json_text(path));
        session_print_json(call->session, json);
        return true;
    }
    if (has_news)
        display_ruling(&call->out, ruling);
    text_printf(&call->out, "recorded in %s", path);
    if (ruling->checked.calls + ruling->only_logged > 0)
        text_printf(&call->out, "; %d of %d compiled calls were judged too", ruling->checked.calls,
                    ruling->checked.calls + ruling->only_logged);
    text_puts(&call->out, "\n");
    return true;
}

static bool record(Invocation *call, const Subject *subject) {
    Host *host = &call->session->host;
    if (!subject->program.word_count)
        return diag_fail(call->diag, "record takes a Python script, or a command after --args");
    ProgramOptions options;
    Ruling ruling = {is_strict(call)};
    bool ok = program_options(call, subject, 0, &options);
    options.keeps_going = options.saves = options.may_compile_nothing = true;
    if (call->options->step >= 0)
        json_object_set_new(options.command.settings, "judged_step",
                            json_integer((json_int_t)call->options->step));
    ok = ok && run_folder_begin(call->options->output, &options.command, call->diag) &&
         program_judge(host, &options, &ruling, call->diag) &&
         (!ruling_has_finding(&ruling) || replay_case(host, ruling.worst, call->diag)) &&
         save_ruling(call, &ruling);
    bridge_use_setup(host, NULL);
    json_decref(options.command.settings);
    ruling_free(&ruling);
    return ok;
}

static bool record_command(Invocation *call) {
    return call->options->output
               ? with_subject(call, record)
               : diag_fail(call->diag, "say where the recording goes, with -o FOLDER");
}

const Command record_commands[] = {
    {"record", NULL, record_command, JOBS, IN_SHELL | RUNS_PROGRAMS | FILLS_FOLDER, FILES,
     "record -o FOLDER [--at STEP] --args COMMAND", "record a run, to hold it against another",
     "record -o run-a --args python train.py"},
    {NULL},
};
