#include "repl/live.h"

#include "io/message.h"
#include "judge/json.h"
#include "repl/commands/diff.h"
#include "repl/display/display.h"
#include "target/changes.h"
#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t wants_stop;

bool live_is_stopped(const Session *session) {
    return session->live.stop.facts && session->graph == session->live.stop.graph;
}

bool live_has_recording(const Session *session) {
    return live_is_stopped(session) && session->graph &&
           str_equal(json_text_at(live_header(session), "event"), "recording");
}

CommandLine live_command(const Session *session) {
    const Words *words = &session->live.flags->command;
    return (CommandLine){words->items, words->count};
}

const json_t *live_header(const Session *session) {
    return watch_message(session->live.watch)->header;
}

int live_launch_count(const Session *session) {
    return (int)json_array_size(json_object_get(live_header(session), "launches"));
}

bool live_recording(const Session *session, Recording *run, Diag *d) {
    if (!message_recording(watch_message(session->live.watch), session->graph, run, d))
        return false;
    size_t place;
    json_t *name;
    json_array_foreach(json_object_get(live_header(session), "dropped"), place, name) {
        Observation *seen = &run->values[graph_find(session->graph, json_string_value(name))->id];
        tensor_release(seen->tensor);
        *seen = (Observation){0};
    }
    return true;
}

/* Its graph's data is the program's again. */
static void leave_stop(Session *session) {
    Stop *stop = &session->live.stop;
    if (stop->graph && stop->graph == session->graph)
        session_select(session, NULL);
    session->host.stopped.graph = NULL;
    json_decref(stop->facts);
    graph_release(stop->graph);
    text_free(&stop->finding);
    *stop = (Stop){0};
}

static json_t *ask_for_stages(void *session, Diag *d) {
    return watch_ask(((Session *)session)->live.watch, "stages", d);
}

static void hear_case(const Case *one, void *context) {
    Session *session = context;
    Stop *stop = &session->live.stop;
    leave_stop(session);
    *stop = (Stop){diff_as_json(&one->diff), graph_share(one->graph)};
    json_object_update(stop->facts, json_object_get(one->message, "site"));
    json_object_set_new(stop->facts, "source", json_text(one->site.source));
    stop->nonfinite = one->diff.nonfinite ? one->diff.nonfinite->node : NULL;
    if (verdict_status(one->diff.verdict, session->live.ruling.is_strict) == STATUS_FINDING) {
        stop->wrong = one->diff.node;
        Diff blamed = case_blamed(one);
        display_diff(&stop->finding, &blamed);
    }
    session_select(session, stop->graph);
    session->host.stopped.graph = stop->graph;
    session->host.stopped.stages = ask_for_stages;
    session->host.stopped.context = session;
}

void live_end(Session *session) {
    Live *live = &session->live;
    leave_stop(session);
    watch_close(live->watch);
    json_decref(live->options.command.settings);
    ruling_free(&live->ruling);
    *live = (Live){live->flags, .functions = live->functions};
}

bool live_start(Invocation *call) {
    Session *session = call->session;
    Live *live = &session->live;
    Invocation with_flags = *call;
    if (!call->options->calls && call->options->every <= 0)
        with_flags.options = live->flags;
    live_end(session);
    Subject subject = {live_command(session)};
    subject.program.ignores_interrupts = true;
    if (!program_options(&with_flags, &subject, 0, &live->options))
        return false;
    json_object_set_new(live->options.command.settings, "is_interactive", json_true());
    live->options.hear_case = hear_case;
    live->options.context = session;
    live->ruling.is_strict = is_strict(call);
    json_decref(live->functions);
    live->watch = watch_start(&session->host, &live->options, &live->ruling, call->diag);
    live->functions = live->watch ? json_incref((json_t *)watch_functions(live->watch)) : NULL;
    return live->watch != NULL;
}

static void on_interrupt(int signal_number) {
    static const char notice[] = "\nStopping at the next compiled call. Another Ctrl-C kills it.\n";
    (void)signal_number;
    if (wants_stop)
        interrupt_request();
    else
        (void)!write(STDERR_FILENO, notice, sizeof notice - 1);
    wants_stop = true;
}

static void show_end(Invocation *call) {
    const Ruling *ruling = &call->session->live.ruling;
    call->status = ruling_status(ruling);
    if (call->wants_json) {
        json_t *json = ruling_as_json(ruling);
        json_object_set_new(json, "has_ended", json_true());
        session_print_json(call->session, json);
        return;
    }
    text_puts(&call->out, "The program has ended.\n");
    display_ruling(&call->out, ruling);
}

bool live_next_call(Invocation *call, bool *was_interrupted) {
    Session *session = call->session;
    struct sigaction before;
    leave_stop(session);
    wants_stop = false;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART},
              &before);
    bool has_call = watch_next_case(session->live.watch, call->diag);
    sigaction(SIGINT, &before, NULL);
    *was_interrupted = wants_stop;
    if (!has_call && !call->diag->failure)
        show_end(call);
    if (!has_call)
        live_end(session);
    return has_call;
}

/* A backward pass comes again after its forward pass. */
bool live_repeat_call(Invocation *call, json_t *isolation) {
    Session *session = call->session;
    Stop *stop = &session->live.stop;
    json_t *request = json_pack("{s:o, s:o*}", "changes", changes_as_json(&session->host),
                                "isolation", isolation);
    bool is_backward = str_equal(json_text_at(stop->facts, "phase"), "backward"), ignored;
    int launch = stop->launch;
    watch_tell(session->live.watch, "again", request);
    while (live_next_call(call, &ignored) && is_backward && live_has_recording(session) &&
           !str_equal(json_text_at(stop->facts, "phase"), "backward"))
        continue;
    if (!stop->facts)
        return false;
    stop->launch = launch < live_launch_count(session) ? launch : 0;
    const char *failure = json_text_at(live_header(session), "failure");
    return !failure || diag_fail(call->diag, "the call cannot be made again: %s", failure);
}
