#include "io/program.h"

#include "base/map.h"
#include "io/formats.h"
#include "io/message.h"
#include "ir/analysis.h"
#include "ir/control.h"
#include "judge/black_box.h"
#include "judge/json.h"
#include "target/python/bridge.h"
#include <stdlib.h>
#include <string.h>

struct Watch {
    Arena arena;
    Host *host;
    const ProgramOptions *options;
    Ruling *ruling;
    Observer *observer;
    Map numbers; /* of the cases, by their keys */
    int number_count;
    Reply message;     /* the last one, whose sender waits */
    json_t *functions; /* by key, for the prompt */
    json_t *answer;    /* what else the program is to be told of its last message */
    const char *error; /* that ended a script, or NULL */
    bool has_named_compiler, has_finding, has_new_case;
};

bool program_is_script(const char *path) {
    Text text = {0};
    bool is_script = str_ends_with(path, ".py") && file_read(path, &text, &(Diag){0}) &&
                     !strstr(text_str(&text), "run_repro(") &&
                     !strstr(text_str(&text), "FusionDefinition");
    text_free(&text);
    return is_script;
}

static Graph *load_called_graph(Watch *w, const Reply *message, Diag *d) {
    return message_graph(w->host, message, w->options->command.words[0], d);
}

/* All the calls of one graph in one phase share a number. */
static int number_for(Watch *w, const char *key) {
    int *number = map_get(&w->numbers, key);
    if (!number) {
        number = arena_copy(&w->arena, &(int){++w->number_count}, 1, sizeof(int));
        map_put(&w->numbers, &w->arena, key, number);
    }
    return *number;
}

static Case *case_for(Watch *w, const Reply *message, Graph *graph, Arena *arena) {
    const json_t *site = json_object_get(message->header, "site"),
                 *rank = json_object_get(site, "rank");
    Case *one = case_new(
        &(Case){graph, .options = w->options->diff, .layer = reply_text(message, "layer")});
    one->site = (Site){json_text_at(site, "function"),
                       (int)json_integer_at(site, "call"),
                       json_text_at(site, "phase"),
                       json_text_at(site, "source"),
                       json_is_integer(rank) ? (int)json_integer_value(rank) : -1,
                       json_text_at(site, "backend")};
    one->message = json_incref(message->header);
    const char *label = reply_text(message, "label"), *key = reply_text(message, "key");
    one->label =
        arena_printf(arena, "%s%s", label ? label : one->site.function,
                     str_equal(one->site.phase, "backward") ? ", with its backward pass" : "");
    one->number = number_for(w, key ? key : one->label);
    if (!one->options.on.kind || !target_variant(&one->options.on)) {
        Target own;
        const char *name = graph && graph->target ? graph->target : reply_text(message, "target");
        target_find(name ? name : "inductor", &own, &(Diag){0});
        one->options.on =
            !one->options.on.kind || own.kind == one->options.on.kind ? own : one->options.on;
    }
    return one;
}

/* A repro needs all of a graph's data, and a listing of it only the small tensors. */
static void keep_data(const Watch *w, const Case *one, bool needs_all) {
    enum { SMALL = 16 };
    Diag d = {0};
    if (one->graph && !graph_keep_data(one->graph, needs_all ? INT64_MAX : SMALL, &d))
        host_note(w->host, "the inputs of %s cannot be kept: %s", one->label, d.message);
}

/* Its data stays mapped after the program has removed the files. */
static Graph *load_saved_graph(const Watch *w, const Case *one, const char *key) {
    const char *path = json_text_at(one->saved, key);
    return path ? load_scratch_graph(w->host, path, w->options->command.words[0], &(LoadOptions){0},
                                     &(Diag){0})
                : NULL;
}

static void save_for_repro(const Watch *w, Case *one) {
    one->saved = observer_ask(w->observer, "save", &(Diag){0});
    one->forward = load_saved_graph(w, one, "forward");
    one->replay = load_saved_graph(w, one, "graph");
}

static void add_case(Watch *w, Case *one) {
    bool is_finding = verdict_status(one->diff.verdict, w->ruling->is_strict) == STATUS_FINDING;
    w->has_new_case = true;
    json_object_update_new(w->answer,
                           json_pack("{s:s, s:s?}", "verdict", verdict_names[one->diff.verdict],
                                     "node", diff_node_name(&one->diff)));
    if (w->options->hear_case)
        w->options->hear_case(one, w->options->context);
    if (json_flag_at(one->message, "is_repeat") && !w->options->counts_repeats) {
        case_free(one);
        return;
    }
    w->has_finding |= is_finding;
    if (!ruling_add(w->ruling, one))
        return;
    bool saves = is_finding && w->options->saves && one == w->ruling->worst;
    if (is_finding || w->options->saves)
        keep_data(w, one, saves || one->diff.verdict == CRASH);
    if (saves)
        save_for_repro(w, one);
}

static void set_verdict(Case *one, Verdict verdict) {
    diff_free(&one->diff);
    one->diff = (Diff){verdict, one->options.on, one->options.against, one->diff.on.name};
}

static void hear_mismatch(Watch *w, const Reply *message, Arena *arena) {
    Case *one = case_for(w, message, NULL, arena);
    set_verdict(one, BUG);
    text_puts(&one->diff.note, reply_text(message, "mismatch"));
    if (reply_text(message, "rule")) { /* the case keeps the message */
        one->diff.users_layer = reply_text(message, "layer");
        one->diff.users_rule = reply_text(message, "rule");
        one->diff.kernel = mem_strdup(reply_text(message, "kernel"));
    }
    add_case(w, one);
}

static void hear_crash(Watch *w, const Reply *message, Arena *arena) {
    Graph *graph = load_called_graph(w, message, &(Diag){0}), *none = graph_new();
    Case *one = case_for(w, message, graph, arena);
    Recording run = {0};
    reply_has_crashed(message, none, &run);
    set_verdict(one, CRASH);
    one->diff.crash = run.crash;
    one->diff.crash.is_exception = !json_flag_at(message->header, "has_died");
    one->diff.kernel = *run.crash.kernel ? mem_strdup(run.crash.kernel) : NULL;
    add_case(w, one);
    graph_release(graph);
    graph_release(none);
}

static const char *users_line(const Reply *message, const Node *node) {
    return node
               ? json_text_at(json_object_get(message->header, "lines"), control_written_name(node))
               : NULL;
}

/* The names of the values that were shown, and that the judge took for mistakes. */
static json_t *dropped_guesses(const Reply *message, const Graph *graph, const bool *is_left) {
    json_t *names = json_array(), *label;
    size_t place;
    json_array_foreach(json_object_get(message->header, "tensors"), place, label) {
        json_int_t id = json_integer_at(label, "value");
        if (json_flag_at(label, "is_guessed") && !is_left[id])
            json_array_append_new(names, json_string(graph->values.items[id]->name));
    }
    return names;
}

static bool judge_recording_of(Watch *w, const Reply *message, Case *one, Diag *d) {
    ScopedArena arena = {0};
    Recording run = {0};
    DiffOptions options = one->options;
    options.recorded = &run;
    options.is_strict = w->ruling->is_strict;
    /* Anything but a pass is then judged again, or looked into by a replay. */
    bool comes_again = json_flag_at(message->header, "is_paired_as_before") ||
                       (w->options->saves && graph_is_large(one->graph));
    options.skips_localising |= comes_again && options.runs <= 1;
    bool *is_left = ARENA_NEW(&arena, bool, one->graph->values.count);
    bool ok = message_recording(message, one->graph, &run, d);
    run.is_left_shown = is_left;
    run.uses_gpu_libraries = target_uses_gpu_libraries(&options.on);
    ok = ok && diff_targets(w->host, one->graph, &options, &one->diff, d);
    recording_free(&run);
    json_auto_t *dropped = ok ? dropped_guesses(message, one->graph, is_left) : json_array();
    json_object_set(w->answer, "dropped", dropped);
    json_object_set(message->header, "dropped", dropped);
    return ok;
}

static bool judge_case(Watch *w, const Reply *message, Case *one, Diag *d) {
    const Target *on = &one->options.on;
    Target own;
    target_find(one->graph->target, &own, d);
    bool is_own = own.kind == on->kind && target_device(&own) == target_device(on);
    one->options.skips_localising |=
        one->layer != NULL; /* no compile of the graph has that fault */
    if (!is_own)
        host_note(w->host, "the program's graphs are imported, and run on %s", on->name);
    w->has_named_compiler |= !is_own || json_flag_at(message->header, "is_own_compiler");
    bool ok = is_own ? judge_recording_of(w, message, one, d)
                     : diff_targets(w->host, one->graph, &one->options, &one->diff, d);
    if (ok && is_own && one->diff.verdict < BUG && reply_text(message, "mismatch")) {
        set_verdict(one, BUG);
        text_puts(&one->diff.note, reply_text(message, "mismatch"));
    }
    return ok;
}

/* An earlier call's pairing of buffers with values is good for a clean pass, and for nothing else.
 */
static bool needs_new_pairing(const Watch *w, const Reply *message, const Case *one,
                              const Diag *d) {
    return json_flag_at(message->header, "is_paired_as_before") && d->failure <= FAIL_UNAVAILABLE &&
           (d->failure || json_array_size(json_object_get(w->answer, "dropped")) > 0 ||
            verdict_status(one->diff.verdict, w->ruling->is_strict) != STATUS_CLEAN);
}

static void note_lack_of_kernels(const Reply *message, Case *one) {
    if (one->diff.verdict == BUG && one->diff.finding.value && one->site.backend && !one->layer &&
        !one->diff.note.length && !json_integer_at(message->header, "kernels"))
        text_puts(&one->diff.note,
                  "the backend shows only its results, so it may start at any op before this one");
}

static void hear_recording(Watch *w, const Reply *message, Arena *arena, Diag *d) {
    Diag own = {0};
    Graph *graph = load_called_graph(w, message, &own);
    Case *one = case_for(w, message, graph, arena);
    bool is_judged = graph && judge_case(w, message, one, &own);
    if (needs_new_pairing(w, message, one, &own)) {
        json_object_set_new(w->answer, "pairs_again", json_true());
        case_free(one);
    } else if (is_judged) {
        note_lack_of_kernels(message, one);
        const char *line = users_line(message, one->diff.node);
        one->nonfinite_source =
            one->diff.nonfinite ? users_line(message, one->diff.nonfinite->node) : NULL;
        one->nonfinite_source = one->nonfinite_source ? one->nonfinite_source : one->site.source;
        one->site.source = line ? line : one->site.source;
        bool is_repeat = json_flag_at(message->header, "is_repeat") && !w->options->counts_repeats;
        w->ruling->checked.kernels += one->diff.verdict == UNSURE || is_repeat
                                          ? 0
                                          : (int)json_integer_at(message->header, "kernels");
        add_case(w, one);
    } else {
        if (own.failure > FAIL_UNAVAILABLE)
            *d = own;
        ruling_add_unchecked(w->ruling, one->label, own.message);
        case_free(one);
    }
    graph_release(graph);
}

/* One of the many that `check` makes. Its verdict goes back to the sender, and into no ruling. */
static void hear_trial(Watch *w, const Reply *message, Diag *d) {
    Diag own = {0};
    Graph *graph = load_called_graph(w, message, &own);
    Recording run = {0};
    json_t *found = graph && message_recording(message, graph, &run, &own)
                        ? black_box_judge(w->host, &run, &own)
                        : NULL;
    json_object_set_new(w->answer, found ? "trial" : "error",
                        found ? found : json_text(own.message));
    if (own.failure > FAIL_UNAVAILABLE)
        *d = own;
    recording_free(&run);
    graph_release(graph);
}

/* A replay's Python does its imports while the program still runs. */
static void prepare_replay(const Watch *w) {
    const TargetKind *on = w->options->diff.on.kind;
    if (w->options->saves && !w->options->keeps_going && (!on || on->compiles_slowly))
        bridge_warm_up(w->host);
}

static void hear_greeting(Watch *w, const Reply *message) {
    bridge_suggest_python(w->host, reply_text(message, "python"));
    prepare_replay(w);
    if (!w->has_finding) {
        json_decref(w->ruling->process);
        w->ruling->process = json_incref(message->header);
    }
}

static void hear(Watch *w, const Reply *message, Diag *d) {
    Arena arena = {0};
    const char *event = reply_text(message, "event");
    if (str_equal(event, "hello")) {
        hear_greeting(w, message);
    } else if (str_equal(event, "kernels")) {
        Text kernels = {0};
        ref_describe_kernels(&kernels);
        json_object_set_new(w->answer, "kernels", json_string(text_str(&kernels)));
        text_free(&kernels);
    } else if (str_equal(event, "call")) {
        w->ruling->checked.functions += json_flag_at(message->header, "is_first");
        w->ruling->checked.calls++;
    } else if (str_equal(event, "logged")) {
        w->ruling->only_logged++;
    } else if (str_equal(event, "unchecked")) {
        ruling_add_unchecked(w->ruling, reply_text(message, "what"), reply_text(message, "why"));
    } else if (str_equal(event, "raised")) {
        w->error = arena_strdup(&w->arena, reply_text(message, "error"));
    } else if (str_equal(event, "recording")) {
        hear_recording(w, message, &arena, d);
    } else if (str_equal(event, "trial")) {
        hear_trial(w, message, d);
    } else if (str_equal(event, "mismatch")) {
        hear_mismatch(w, message, &arena);
    } else if (str_equal(event, "crash")) {
        hear_crash(w, message, &arena);
    } else if (str_equal(event, "function")) {
        json_object_set(w->functions, reply_text(message, "key"),
                        json_object_get(message->header, "row"));
    }
    arena_release(&arena);
}

static bool fail_for_no_call(const Watch *w, const char *ending, Diag *d) {
    const char *name = w->options->command.words[0];
    if (ending)
        return diag_fail(
            d, "%s %s, before any compiled function had run. Make it work without tgdb first", name,
            ending);
    const json_t *settings = w->options->command.settings;
    if (json_object_get(settings, "every") || json_object_get(settings, "first_call"))
        return diag_fail(d, "%s makes none of the calls that --calls and --every ask for", name);
    return diag_fail(d,
                     "%s never compiles anything. It must pass a function or a module to "
                     "torch.compile or jax.jit, and then call that with tensors%s",
                     name, w->options->command.is_script ? "; its arguments go after `--`" : "");
}

/* What did not run was not checked. */
static bool judge_ending(Watch *w, Diag *d) {
    const char *how = observer_ending(w->observer);
    const char *ending = w->error ? arena_printf(&w->arena, "raises %s", w->error)
                         : how    ? arena_printf(&w->arena, "ends with %s", how)
                                  : NULL;
    const Target *on = &w->options->diff.on;
    if (w->ruling->checked.calls == 0 && !w->options->may_compile_nothing &&
        (ending || w->ruling->unchecked.count == 0))
        return fail_for_no_call(w, ending, d);
    if (ending)
        ruling_add_unchecked(w->ruling, "the rest of the program",
                             arena_printf(&w->arena, "it %s", ending));
    if (on->kind && !w->has_named_compiler && w->ruling->unchecked.count == 0)
        ruling_add_unchecked(w->ruling, on->name,
                             "the program compiles none of its graphs with that");
    return true;
}

Watch *watch_start(Host *host, const ProgramOptions *options, Ruling *ruling, Diag *d) {
    Watch *w = mem_alloc(sizeof *w);
    *w = (Watch){.host = host, .options = options, .ruling = ruling};
    w->answer = json_object();
    w->functions = json_object();
    ruling->is_of_program = true;
    if (!(w->observer = observer_start(host, &options->command, d))) {
        watch_close(w);
        return NULL;
    }
    if (options->command.is_script)
        prepare_replay(w);
    return w;
}

static void answer_sender(Watch *w, bool stops) {
    observer_answer(w->observer, stops, w->answer);
    json_object_clear(w->answer);
    reply_free(&w->message);
    w->message = (Reply){0};
}

static bool next_message(Watch *w, Diag *d) {
    answer_sender(w, false);
    w->has_new_case = false;
    return observer_next(w->observer, &w->message, d);
}

bool watch_next_case(Watch *w, Diag *d) {
    const ProgramOptions *options = w->options;
    while (!d->failure && next_message(w, d)) {
        if (options->show_progress)
            options->show_progress(w->ruling);
        hear(w, &w->message, d);
        if (options->show_progress)
            options->show_progress(NULL);
        if (options->most_calls && w->ruling->checked.calls > options->most_calls)
            return false;
        if (w->has_new_case)
            return !d->failure;
    }
    if (!d->failure)
        judge_ending(w, d);
    return false;
}

const Reply *watch_message(const Watch *w) {
    return &w->message;
}

const json_t *watch_functions(const Watch *w) {
    return w->functions;
}

json_t *watch_ask(Watch *w, const char *verb, Diag *d) {
    return observer_ask(w->observer, verb, d);
}

void watch_tell(Watch *w, const char *key, json_t *value) {
    json_object_set_new(w->answer, key, value);
}

bool watch_judge_again(const Watch *w, const ProgramOptions *options, Ruling *ruling, Diag *d) {
    Watch again = {.host = w->host, .options = options, .ruling = ruling, .observer = w->observer};
    again.answer = json_object();
    ruling->is_of_program = true;
    ruling->checked.functions = ruling->checked.calls = 1;
    ruling->process = json_incref(w->ruling->process);
    hear(&again, &w->message, d);
    json_decref(again.answer);
    arena_release(&again.arena);
    return !d->failure;
}

void watch_close(Watch *w) {
    if (!w)
        return;
    if (w->observer)
        answer_sender(w, true);
    observer_close(w->observer);
    json_decref(w->answer);
    json_decref(w->functions);
    arena_release(&w->arena);
    free(w);
}

bool program_judge(Host *host, const ProgramOptions *options, Ruling *ruling, Diag *d) {
    Watch *w = watch_start(host, options, ruling, d);
    while (w && watch_next_case(w, d) && (options->keeps_going || !w->has_finding))
        continue;
    watch_close(w);
    return !d->failure;
}

static void hand_over_ruling(Watch *w, const Service *service) {
    Text text = {0};
    service->display(&text, w->ruling);
    json_object_set_new(w->answer, "ruling", ruling_as_json(w->ruling));
    json_object_set_new(w->answer, "text", json_text(text_str(&text)));
    text_free(&text);
    ruling_free(w->ruling);
    *w->ruling = (Ruling){.is_of_program = true};
    w->has_finding = false;
}

bool program_serve(Host *host, const ProgramOptions *options, Service *service, Diag *d) {
    Ruling ruling = {0};
    Watch *w = watch_start(host, options, &ruling, d);
    if (w && service->announce)
        service->announce(observer_folder(w->observer));
    while (w && next_message(w, d)) {
        const char *event = reply_text(&w->message, "event");
        if (str_equal(event, "ruling"))
            hand_over_ruling(w, service);
        else if (str_equal(event, "result") && !service->result)
            service->result = json_incref(w->message.header);
        else
            hear(w, &w->message, d);
        watch_tell(w, "has_finding", json_boolean(w->has_finding));
    }
    if (w && w->has_finding)
        service->display(&service->untold, &ruling);
    watch_close(w);
    ruling_free(&ruling);
    return !d->failure;
}
