#include "repl/subject.h"
#include "base/inputs.h"
#include "io/run_folder.h"
#include "repl/commands/record.h"

/* At the prompt, targets need no flags: `diff cuda against cpu`. */
static const char *read_words(Invocation *call, Subject *subject) {
    const char *path = NULL;
    for (int i = 0; word_at(call, i); i++) {
        const char *word = word_at(call, i);
        Target target;
        Diag ignored = {0};
        bool is_prompt = call->text != NULL;
        if (is_prompt && str_equal(word, "on") && word_at(call, i + 1))
            subject->on = word_at(call, ++i);
        else if (is_prompt && str_equal(word, "against") && word_at(call, i + 1))
            subject->against = word_at(call, ++i);
        else if (is_prompt && target_find(word, &target, &ignored))
            *(subject->on ? &subject->against : &subject->on) = word;
        else if (path)
            expect_words(call, 0, i);
        else
            path = word;
    }
    return path;
}

/* Names the inputs that are known so far, to refuse a bad -o before any long work. */
static bool check_output(Invocation *call, const Subject *subject, const char *path) {
    const char *output = call->options->output, *targets[] = {subject->on, subject->against};
    for (int i = 0; i < COUNT_OF(targets); i++)
        if (targets[i])
            target_find(targets[i], &(Target){0}, &(Diag){0});
    if (path)
        inputs_add(path);
    for (int i = 0; !path && i < call->session->graph_files.count; i++)
        inputs_add(call->session->graph_files.items[i]);
    return !output || call->command->flags & FILLS_FOLDER ||
           file_check_writable(output, call->diag);
}

/* A script is imported instead if the user asks for one of its graphs, or for another compiler. */
static bool is_observed(const Invocation *call, const Subject *subject, const char *path) {
    const Options *options = call->options;
    Target on;
    return call->command->flags & RUNS_PROGRAMS && !options->settings.count &&
           options->graph <= 0 && !options->test && !options->script &&
           session_target(call->session, NULL, subject->on, "inductor", &on, &(Diag){0}) &&
           on.kind->is_observable && program_is_script(path);
}

static CommandLine script_command(Subject *subject, const char *path, const Words *arguments) {
    Words words = {0};
    VEC_PUSH(&subject->loaded.arena, words, path);
    VEC_EACH(word, *arguments)
        VEC_PUSH(&subject->loaded.arena, words, *word);
    return (CommandLine){words.items, words.count, true};
}

static bool find_command(Invocation *call, Subject *subject, const char *path) {
    const Options *options = call->options;
    if (!(call->command->flags & RUNS_PROGRAMS))
        return diag_fail(call->diag, "%s takes a graph or a script, and not --args",
                         call->command->name);
    if (path || options->settings.count || options->graph > 0 || options->test || options->script)
        return diag_fail(call->diag, "--args takes the place of a graph, so there is no use for %s",
                         path ? path : "--set, --graph, --test or --script");
    VEC_EACH(word, options->command)
        if (file_is_regular(*word))
            inputs_add(*word);
    subject->program = (CommandLine){options->command.items, options->command.count};
    return check_output(call, subject, NULL);
}

/* With another target, or a test of the user's, a stopped call is a graph like any other. */
static bool means_program(const Invocation *call, const Subject *subject) {
    const Session *session = call->session;
    const Options *options = call->options;
    return call->command->flags & RUNS_PROGRAMS && session->live.flags && !options->test &&
           !options->script && (live_is_stopped(session) ? !subject->on : !session->graph);
}

static bool find_subject(Invocation *call, Subject *subject) {
    Session *session = call->session;
    const Options *options = call->options;
    *subject = (Subject){
        .options = load_options_of(options), .on = options->on, .against = options->against};
    const char *path = read_words(call, subject);
    if (run_folder_is_one(subject->against) && !run_folder_is_one(path) &&
        !recording_names_target(subject->against))
        return diag_fail(
            call->diag,
            "%s is a recording, and only another can be held against it; `tgdb record` makes one",
            subject->against);
    if (options->command.count)
        return !call->diag->failure && find_command(call, subject, path);
    if (!path && !call->diag->failure && means_program(call, subject)) {
        subject->program = live_command(session);
        subject->is_stop = live_is_stopped(session);
        return check_output(call, subject, NULL);
    }
    if (call->diag->failure || (!path && !(call->text ? session_needs_graph(session, call->diag)
                                                      : expect_words(call, 1, 1))))
        return false;
    if (!check_output(call, subject, path))
        return false;
    if (run_folder_is_one(path) && recording_answers(call, subject, path)) {
        subject->recording = path;
        return true;
    }
    if (path && is_observed(call, subject, path)) {
        subject->program = script_command(subject, path, &options->rest);
        return true;
    }
    if (options->calls || options->every > 0)
        return diag_fail(call->diag,
                         "--calls and --every choose among the calls of a running program");
    if (path || options->settings.count > 0 || options->graph > 0)
        return load_graphs(&session->host, path ? path : session->graph->path, &subject->options,
                           &subject->loaded, call->diag);
    VEC_PUSH(&subject->loaded.arena, subject->loaded.graphs,
             (LoadedGraph){graph_share(session->graph), session->graph->path, 1});
    return !live_is_stopped(session) || graph_keep_data(session->graph, INT64_MAX, call->diag);
}

bool with_subject(Invocation *call, bool (*act)(Invocation *call, const Subject *subject)) {
    Subject subject;
    const char *output = call->options->output; /* which may be a file of the graph's data */
    bool ok = find_subject(call, &subject) &&
              (!output || inputs_check_output(output, call->diag)) &&
              (subject.recording ? recording_answer : act)(call, &subject);
    loaded_free(&subject.loaded);
    return ok;
}

Graph *subject_graph(Invocation *call, const Subject *subject) {
    loaded_note_choice(&call->session->host, &subject->loaded, 0);
    return subject->loaded.graphs.items[0].graph;
}
