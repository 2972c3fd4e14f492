#include "repl/session.h"

#include "base/inputs.h"
#include "repl/commands.h"
#include "repl/display/display.h"
#include "repl/display/pager.h"
#include "repl/endings.h"
#include "target/python/bridge.h"
#include <stdlib.h>

typedef struct Question {
    json_t *answer;
    Text printed;
} Question;

/* A reduction would repeat a note for each trial. */
static void show_note(const char *text, void *context) {
    Session *session = context;
    if (map_get(&session->notes, text))
        return;
    map_put(&session->notes, &session->arena, text, session);
    ScopedText line = {0};
    text_puts_lines(&line, text);
    fflush(stdout);
    fprintf(stderr, "note: %s\n", text_str(&line));
}

void session_init(Session *session) {
    *session = (Session){.results = stdout};
    host_init(&session->host);
    session->host.note = show_note;
    session->host.note_context = session;
    stepper_reset(&session->stepper);
}

void session_close(Session *session) {
    live_end(session);
    json_decref(session->live.functions);
    breakpoints_free(&session->breakpoints);
    snapshots_free(&session->snapshots);
    stepper_reset(&session->stepper);
    commands_forget_defined();
    script_free(session->script);
    graph_release(session->graph);
    host_close(&session->host);
    arena_release(&session->arena);
}

static bool execute_for_script(const char *line, void *session, Diag *d) {
    command_run_line(session, line, d);
    return !d->failure;
}

static json_t *answer_script(const char *line, void *context, Diag *d) {
    Session *session = context;
    Question question = {json_object()}, *outer = session->question;
    int first_status = session->first_status;
    session->question = &question;
    int status = command_run_line(session, line, d);
    session->question = outer;
    session->first_status = first_status;
    json_object_update_missing_new(
        question.answer,
        json_pack("{s:o, s:i}", "text", json_text(text_str(&question.printed)), "status", status));
    text_free(&question.printed);
    if (d->failure)
        json_decref(question.answer);
    return d->failure ? NULL : question.answer;
}

static void select_for_script(Graph *graph, void *session) {
    session_select(session, graph);
}

static Graph *current_graph(void *session) {
    return ((Session *)session)->graph;
}

Script *session_script(Session *session) {
    if (!session->script)
        session->script =
            script_new(&session->host,
                       (Console){execute_for_script, current_graph, answer_script,
                                 select_for_script, command_define, display_add_wording, session});
    return session->script;
}

static void remember(Session *session, Words *paths, const char *path) {
    VEC_EACH(known, *paths)
        if (str_equal(*known, path))
            return;
    VEC_PUSH(&session->arena, *paths, arena_strdup(&session->arena, path));
}

bool session_run_script(Session *session, const char *path, Diag *d) {
    int changes = session->host.hooks.changes;
    bool ok = script_run_file(session_script(session), path, NULL, 0, d);
    if (session->host.hooks.changes != changes)
        remember(session, &session->loads, path);
    return ok;
}

bool session_configure(Session *session, const Options *options, Diag *d) {
    Host *host = &session->host;
    if (options->timeout == 0)
        return diag_fail(d, "--timeout must be above 0");
    if (options->timeout > 0)
        host_set_timeout(host, options->timeout);
    host->threads = options->jobs >= 0 ? (int)options->jobs : host->threads;
    host->is_in_process |= options->in_process;
    host->verifies_each_rewrite |= options->verify_each;
    VEC_EACH(path, options->python_loads) {
        if (!bridge_load_python(host, *path, d))
            return false;
        remember(session, &session->python_loads, *path);
    }
    VEC_EACH(path, options->loads)
        if (!session_run_script(session, *path, d))
            return false;
    return true;
}

LoadOptions load_options_of(const Options *options) {
    return (LoadOptions){options->settings.items, options->settings.count, options->rest.items,
                         options->rest.count, options->graph > 0 ? (int)options->graph : 0};
}

static const char *const *copy_words(Arena *arena, const char *const *words, int count) {
    const char **copy = ARENA_NEW(arena, const char *, count);
    for (int i = 0; i < count; i++)
        copy[i] = arena_strdup(arena, words[i]);
    return copy;
}

void session_select(Session *session, Graph *graph) {
    graph_share(graph);
    stepper_reset(&session->stepper);
    snapshots_free(&session->snapshots);
    session->focus = NULL;
    graph_release(session->graph);
    session->graph = graph;
    session->loaded_with = (LoadOptions){0};
    session->graph_files = (Words){0};
}

bool session_load(Session *session, const char *path, const LoadOptions *options, Diag *d) {
    int earlier = inputs_count();
    Graph *graph = load_graph(&session->host, path, options, d);
    Words files = {0};
    for (int i = earlier; graph && i < inputs_count(); i++)
        VEC_PUSH(&graph->arena, files, arena_strdup(&graph->arena, inputs_at(i)));
    inputs_truncate(earlier);
    if (!graph)
        return false;
    LoadOptions kept = *options;
    kept.settings = copy_words(&graph->arena, options->settings, options->setting_count);
    kept.arguments = copy_words(&graph->arena, options->arguments, options->argument_count);
    session_select(session, graph);
    graph_release(graph);
    session->loaded_with = kept;
    session->graph_files = files;
    return true;
}

void session_note_default(Session *session, const char *on, const Target *target) {
    if (session->is_prompt && !on && !session->has_target && target_is_reference(target) &&
        session->host.hooks.rules.count)
        host_note(&session->host,
                  "this is on ref, which ignores rules and patches; say `on cpu`, or `target cpu`");
}

bool session_needs_graph(const Session *session, Diag *d) {
    if (session->graph)
        return graph_check_data(session->graph, d);
    return diag_fail(d, live_is_stopped(session) ? "no graph holds this failure"
                        : session->live.flags ? "the program has not stopped at a call; use `run`"
                                              : "no graph is loaded; use `load FILE`");
}

bool session_target(const Session *session, const Graph *graph, const char *name,
                    const char *otherwise, Target *target, Diag *d) {
    return choose_target(graph, !name && session->has_target ? session->target.name : name,
                         otherwise, target, d);
}

bool session_compiler(const Session *session, const Graph *graph, const char *name, Target *target,
                      Diag *d) {
    return session_target(session, graph, name, "cpu", target, d) &&
           (name || !target_is_reference(target) || target_find("cpu", target, d));
}

bool session_prepare_steps(Session *session, Diag *d) {
    Target target;
    return session_needs_graph(session, d) &&
           session_compiler(session, session->graph, NULL, &target, d) &&
           stepper_prepare(&session->stepper, &session->host, session->graph, &target, d);
}

void session_print(Session *session, Text *text) {
    if (session->question)
        text_puts(&session->question->printed, text_str(text));
    else if (session->is_prompt && !session->has_no_pager && session->results == stdout)
        pager_print(session->results, text_str(text));
    else
        fputs(text_str(text), session->results);
    fflush(session->results);
    text_free(text);
}

void session_answer(Session *session, json_t *json) {
    if (session->question)
        json_object_update(session->question->answer, json);
    json_decref(json);
}

void session_print_json(Session *session, json_t *json) {
    if (!session->question && !mishap_is_pending()) {
        char *whole = json_dumps(json, 0);
        fprintf(session->results, "%s\n", whole ? whole : "");
        fflush(session->results);
        free(whole);
        if (!session->is_prompt)
            endings_owe_json(-1);
    }
    session_answer(session, json);
}

int session_report(Session *session, Diag *d, bool as_json) {
    static const int statuses[] = {[FAIL_INPUT] = STATUS_BAD_INPUT,
                                   [FAIL_UNAVAILABLE] = STATUS_CANNOT_TELL,
                                   [FAIL_INTERNAL] = STATUS_INTERNAL,
                                   [FAIL_INTERRUPTED] = STATUS_INTERRUPTED};
    mishap_check(d);
    mishap_clear();
    ScopedText message = {0};
    text_puts_lines(&message, d->message);
    fflush(stdout);
    fprintf(stderr, "%s: %s\n", session->is_prompt ? "error" : "tgdb", text_str(&message));
    if (as_json)
        session_print_json(session, json_pack("{s:o}", "error", json_text(d->message)));
    return statuses[d->failure];
}
