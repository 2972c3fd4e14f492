#include "repl/subject.h"
#include "base/inputs.h"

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

static bool find_subject(Invocation *call, Subject *subject) {
    Session *session = call->session;
    const Options *options = call->options;
    *subject = (Subject){
        .options = load_options_of(options), .on = options->on, .against = options->against};
    const char *path = read_words(call, subject);
    if (call->diag->failure || (!path && !(call->text ? session_needs_graph(session, call->diag)
                                                      : expect_words(call, 1, 1))))
        return false;
    if (!check_output(call, subject, path))
        return false;
    if (path || options->settings.count > 0 || options->graph > 0)
        return load_graphs(&session->host, path ? path : session->graph->path, &subject->options,
                           &subject->loaded, call->diag);
    VEC_PUSH(&subject->loaded.arena, subject->loaded.graphs,
             (LoadedGraph){graph_share(session->graph), session->graph->path, 1});
    return true;
}

bool with_subject(Invocation *call, bool (*act)(Invocation *call, const Subject *subject)) {
    Subject subject;
    const char *output = call->options->output; /* which may be a file of the graph's data */
    bool ok = find_subject(call, &subject) &&
              (!output || inputs_check_output(output, call->diag)) && act(call, &subject);
    loaded_free(&subject.loaded);
    return ok;
}

Graph *subject_graph(Invocation *call, const Subject *subject) {
    loaded_note_choice(&call->session->host, &subject->loaded, 0);
    return subject->loaded.graphs.items[0].graph;
}
