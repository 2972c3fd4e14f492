/* debugger.c: the `gdb` command, which replays one launch of a foreign compiler's kernel. */
#include "repl/commands/diff.h"

#include <stdlib.h>

static json_t *isolation_of(const char *folder, json_t *place) {
    return json_pack("{s:o, s:o}", "folder", json_string_nocheck(folder), "place", place);
}

static bool save_from_stop(Invocation *call, const StageKernel *kernel, int launch,
                           const char *folder) {
    const char *phase = json_text_at(call->session->live.stop.facts, "phase");
    json_t *isolation =
        isolation_of(folder, json_pack("{s:s, s:i}", "phase", phase, "launch", launch));
    json_object_set_new(isolation, "source", json_text(kernel->source));
    return live_repeat_call(call, isolation);
}

/* The crash has taken the kernel's buffers along. */
static bool save_before_crash(Invocation *call, const char *folder) {
    Session *session = call->session;
    const json_t *header = live_header(session), *site = json_object_get(header, "site");
    const char *kernel = json_text_at(header, "kernel");
    if (!kernel || !*kernel || !json_object_get(header, "launch"))
        return diag_fail(call->diag, "no kernel was running when this happened");
    json_t *place =
        json_pack("{s:s, s:O}", "kernel", kernel, "launch", json_object_get(header, "launch"));
    json_object_update(place, (json_t *)site);
    ProgramOptions options = {live_command(session), session->live.options.diff,
                              .keeps_going = true,
                              .most_calls = session->live.ruling.checked.calls};
    options.command.is_muted = true;
    options.command.settings = json_copy(session->live.options.command.settings);
    json_object_del(options.command.settings, "is_interactive");
    json_t *isolation = isolation_of(folder, place);
    json_object_set_new(isolation, "ends", json_true());
    json_object_set_new(options.command.settings, "isolation", isolation);
    host_note(&session->host, "the program is run again, up to the kernel that crashed");
    Ruling ignored = {0};
    bool ok = program_judge(&session->host, &options, &ignored, call->diag);
    json_decref(options.command.settings);
    ruling_free(&ignored);
    return ok;
}

static bool save_launch(Invocation *call, const char *folder) {
    Session *session = call->session;
    const Stages *stages = &session->stepper.stages;
    if (live_is_stopped(session) && !live_has_recording(session))
        return save_before_crash(call, folder);
    if (!expect_words(call, !live_is_stopped(session), 1) ||
        !session_prepare_steps(session, call->diag))
        return false;
    if (!stages->target.kind->isolate)
        return diag_fail_as(call->diag, FAIL_UNAVAILABLE,
                            "the kernels of %s run in tgdb itself, so start that under gdb",
                            stages->target.name);
    const StageKernel *kernel = kernel_named(call, stages, word_at(call, 0));
    int launch = kernel ? (int)(kernel - stages->kernels.items) : 0;
    if (kernel && live_is_stopped(session))
        return save_from_stop(call, kernel, launch, folder);
    return kernel && stages->target.kind->isolate(&session->host, &stages->target, session->graph,
                                                  launch, folder, call->diag);
}

static void add_words(Text *line, const json_t *words) {
    for (size_t i = 0; i < json_array_size(words); i++) {
        text_quote_for_shell(line, json_string_value(json_array_get(words, i)));
        text_puts(line, " ");
    }
}

/* The debugger has the terminal, and its Ctrl-C, until it ends. */
static bool run_debugger(Invocation *call, const char *path) {
    json_auto_t *command = json_load_file(path, 0, NULL);
    if (!json_object_get(command, "debugger"))
        return diag_fail_as(call->diag, FAIL_UNAVAILABLE, "%s",
                            command ? json_text_at(command, "error")
                                    : "this time, that kernel was not launched");
    json_auto_t *own = json_words(call->options->rest.items, call->options->rest.count);
    ScopedText line = {0};
    add_words(&line, json_object_get(command, "debugger"));
    add_words(&line, own);
    text_puts(&line, "--args ");
    add_words(&line, json_object_get(command, "replay"));
    fflush(NULL);
    const int not_found = 127;
    return WEXITSTATUS(system(line.chars)) != not_found || // NOLINT(cert-env33-c)
           diag_fail_as(call->diag, FAIL_UNAVAILABLE, "the debugger is not installed");
}

static bool gdb_command(Invocation *call) {
    ScopedArena arena = {0};
    const char *folder = expect_words(call, 0, 1) ? file_make_scratch(&arena, call->diag) : NULL;
    bool ok = folder && save_launch(call, folder) &&
              run_debugger(call, arena_printf(&arena, "%s/command.json", folder));
    if (folder)
        file_remove_tree(folder);
    return ok;
}

const Command debugger_commands[] = {
    {"gdb", NULL, gdb_command, LOOKING, AT_PROMPT, KERNELS | NODES, "gdb [K] [-- GDB-FLAGS]",
     "open gdb or cuda-gdb on a replay of one of Inductor's kernels", "gdb 3 -- -ex list"},
    {NULL},
};
