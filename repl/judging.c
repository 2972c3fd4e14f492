/* judging.c: run, lower, diff and reduce: the commands that take a graph and targets. */
#include "debug/report.h"
#include "repl/commands.h"
#include "repl/display.h"

#include <unistd.h>

typedef struct Subject {
    Graph *graph; /* a reference of its own */
    const char *on, *against;
} Subject;

/* At the prompt, targets need no flags: `diff cuda against cpu`. */
static const char *read_words(Invocation *call, Subject *subject) {
    const char *path = NULL;
    for (int i = 0; word_at(call, i); i++) {
        const char *word = word_at(call, i);
        Target target;
        Diag ignored = {0};
        bool is_prompt = call->session->is_prompt;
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

static bool find_subject(Invocation *call, Subject *subject) {
    Session *session = call->session;
    const Options *options = call->options;
    *subject = (Subject){NULL, options->on, options->against};
    const char *path = read_words(call, subject);
    if (call->diag->failure ||
        (!path && !(session->is_prompt ? session_needs_graph(session, call->diag)
                                       : expect_words(call, 1, 1))))
        return false;
    if (!path && options->settings.count == 0)
        subject->graph = graph_share(session->graph);
    else
        subject->graph = load_graph(
            &session->host, path ? path : session->graph->path,
            &(LoadOptions){options->settings.items, options->settings.count}, call->diag);
    return subject->graph != NULL;
}

static bool with_subject(Invocation *call, bool (*act)(Invocation *call, const Subject *subject)) {
    Subject subject;
    bool ok = find_subject(call, &subject) && act(call, &subject);
    graph_release(subject.graph);
    return ok;
}

static bool run(Invocation *call, const Subject *subject) {
    Session *session = call->session;
    Target target;
    Outcome outcome = {0};
    bool ok = session_target(session, subject->graph, subject->on, "ref", &target, call->diag) &&
              inspect_run(&session->host, &target, subject->graph, &outcome, call->diag);
    if (ok && call->wants_json)
        session_print_json(session, report_outcome(subject->graph, &outcome));
    else if (ok)
        display_outcome(&call->out, subject->graph, &outcome);
    call->status = outcome.has_failed ? STATUS_FINDING : STATUS_CLEAN;
    run_free(&outcome.run);
    return ok;
}

static bool lower(Invocation *call, const Subject *subject) {
    Session *session = call->session;
    Target target;
    LowerOptions options;
    if (!session_compiler(session, subject->graph, subject->on, &target, call->diag) ||
        !target_lower_options(&session->host, &target, &options, call->diag))
        return false;
    const char *last = call->options->to ? call->options->to : target_variant(&target);
    if (last && !pass_from_name(last, &options.last_pass, call->diag))
        return false;
    Lowering *lowering = host_lower(&session->host, subject->graph, &options, call->diag);
    if (lowering && call->wants_json)
        session_print_json(session, report_lowering(lowering));
    else if (lowering)
        lowering_print(&call->out, lowering);
    lowering_free(lowering);
    return !call->diag->failure;
}

static bool diff_options(Invocation *call, const Subject *subject, DiffOptions *options) {
    double rtol = call->options->rtol, atol = call->options->atol;
    *options = (DiffOptions){.has_tolerance = rtol >= 0 || atol >= 0,
                             .rtol = rtol > 0 ? rtol : 0,
                             .atol = atol > 0 ? atol : 0};
    return session_compiler(call->session, subject->graph, subject->on, &options->on, call->diag) &&
           choose_target(NULL, subject->against, "ref", &options->against, call->diag);
}

static bool is_strict(const Invocation *call) {
    return call->options->strict || call->session->is_strict;
}

static int status_of(const Invocation *call, Verdict verdict) {
    if (verdict == UNSURE)
        return STATUS_CANNOT_TELL;
    return verdict >= BUG || (verdict == PRECISION && is_strict(call)) ? STATUS_FINDING
                                                                       : STATUS_CLEAN;
}

static bool diff(Invocation *call, const Subject *subject) {
    DiffOptions options;
    Diff result = {0};
    bool ok = diff_options(call, subject, &options) &&
              diff_targets(&call->session->host, subject->graph, &options, &result, call->diag);
    if (ok && call->wants_json)
        session_print_json(call->session, report_diff(&result));
    else if (ok)
        display_diff(&call->out, &result);
    call->status = status_of(call, result.verdict);
    diff_free(&result);
    return ok;
}

static json_t *reduce_flags(const Invocation *call, const DiffOptions *sides) {
    const Options *options = call->options;
    bool shows_progress = isatty(STDERR_FILENO) && !options->quiet && !call->session->is_quiet;
    json_t *flags =
        json_pack("{s:s, s:s, s:i, s:b, s:b}", "on", sides->on.name, "against", sides->against.name,
                  "test_exit", options->test_exit > 0 ? (int)options->test_exit : 0, "strict",
                  is_strict(call), "shows_progress", shows_progress);
    const char *const texts[][2] = {
        {"output", options->output}, {"test", options->test}, {"script", options->script}};
    for (int i = 0; i < COUNT_OF(texts); i++)
        if (texts[i][1]) /* paths need not be UTF-8 */
            json_object_set_new(flags, texts[i][0], json_string_nocheck(texts[i][1]));
    if (sides->has_tolerance)
        json_object_update_new(flags,
                               json_pack("{s:f, s:f}", "rtol", sides->rtol, "atol", sides->atol));
    return flags;
}

static void display_reduction(Text *out, const json_t *summary, const char *path) {
    json_int_t ops = json_integer_value(json_object_get(summary, "ops"));
    json_int_t trials = json_integer_value(json_object_get(summary, "trials"));
    text_printf(out, "%s: reduced from %lld to %lld op%s in %lld trial%s and %.1f s; wrote %s\n",
                json_string_value(json_object_get(summary, "verdict")),
                json_integer_value(json_object_get(summary, "ops_before")), ops, plural(ops),
                trials, plural(trials), json_number_value(json_object_get(summary, "seconds")),
                path);
}

static bool reduce(Invocation *call, const Subject *subject) {
    const Options *options = call->options;
    DiffOptions sides;
    if (!options->output)
        return diag_fail(call->diag, "say where the result goes, with -o FILE");
    if (subject->graph->path && file_same(subject->graph->path, options->output))
        return diag_fail(call->diag,
                         "%s is the input, which is never overwritten; choose another -o",
                         options->output);
    if (options->test && options->script)
        return diag_fail(call->diag, "give --test or --script, not both");
    if (!diff_options(call, subject, &sides))
        return false;
    json_t *flags = reduce_flags(call, &sides);
    json_t *summary = script_call(session_script(call->session), "tg.reduce_command",
                                  subject->graph, flags, call->diag);
    json_decref(flags);
    if (summary && call->wants_json)
        session_print_json(call->session, json_incref(summary));
    else if (summary)
        display_reduction(&call->out, summary, options->output);
    json_decref(summary);
    return !call->diag->failure;
}

bool run_command(Invocation *call) {
    return with_subject(call, run);
}

bool lower_command(Invocation *call) {
    return with_subject(call, lower);
}

bool diff_command(Invocation *call) {
    return with_subject(call, diff);
}

bool reduce_command(Invocation *call) {
    return with_subject(call, reduce);
}
