#include "io/program.h"

#include "base/map.h"
#include "io/formats.h"
#include "ir/analysis.h"
#include "ir/control.h"
#include "judge/black_box.h"
#include "judge/json.h"
#include "target/python/bridge.h"
#include <string.h>

typedef struct Watch {
    Arena arena;
    Host *host;
    const ProgramOptions *options;
    Ruling *ruling;
    Observer *observer;
    Map numbers; /* of the cases, by their keys */
    int number_count;
    Case *saving;      /* the finding whose repro the program is saving, or NULL */
    json_t *answer;    /* what else the program is to be told of its last message */
    const char *error; /* that ended a script, or NULL */
    bool has_named_compiler, has_finding;
} Watch;

bool program_is_script(const char *path) {
    Text text = {0};
    bool is_script = str_ends_with(path, ".py") && file_read(path, &text, &(Diag){0}) &&
                     !strstr(text_str(&text), "run_repro(") &&
                     !strstr(text_str(&text), "FusionDefinition");
    text_free(&text);
    return is_script;
}

/* Its data stays mapped after the program has removed the files. */
static Graph *load_sent_graph(Watch *w, const Reply *message, const char *key,
                              const LoadOptions *options, Diag *d) {
    const char *path = reply_text(message, key);
    return path ? load_scratch_graph(w->host, path, w->options->command.words[0], options, d)
                : NULL;
}

/* The data of a call's graph is the message's last tensors. */
static Graph *load_called_graph(Watch *w, const Reply *message, Diag *d) {
    int first = (int)json_integer_at(message->header, "first_of_graph");
    LoadOptions options = {.lent = message->tensors + first, .lent_count = message->count - first};
    ScopedArena arena = {0};
    const json_t *ways = json_object_get(message->header, "path");
    int *path = ARENA_NEW(&arena, int, json_array_size(ways));
    for (options.path = path; options.path_length < (int)json_array_size(ways);
         options.path_length++)
        *path++ = (int)json_integer_value(json_array_get(ways, (size_t)options.path_length));
    return message->tensors ? load_sent_graph(w, message, "graph", &options, d) : NULL;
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
    one->site = (Site){json_text_at(site, "function"), (int)json_integer_at(site, "call"),
                       json_text_at(site, "phase"), json_text_at(site, "source"),
                       json_is_integer(rank) ? (int)json_integer_value(rank) : -1};
    one->message = json_incref(message->header);
    const char *label = reply_text(message, "label"), *key = reply_text(message, "key");
    one->label =
        arena_printf(arena, "%s%s", label ? label : one->site.function,
                     str_equal(one->site.phase, "backward") ? ", with its backward pass" : "");
    one->number = number_for(w, key ? key : one->label);
    if (!one->options.on.kind || !target_variant(&one->options.on)) {
        Target own;
        target_find(graph && graph->target ? graph->target : "inductor", &own, &(Diag){0});
        one->options.on =
            !one->options.on.kind || own.kind == one->options.on.kind ? own : one->options.on;
    }
    return one;
}

/* A repro needs all of a graph's data, and a listing of it only the small tensors. */
static void keep_data(const Watch *w, const Case *one, bool is_finding) {
    enum { SMALL = 16 };
    Diag d = {0};
    bool needs_all = one == w->saving || one->diff.verdict == CRASH;
    if (one->graph && (is_finding || w->options->saves) &&
        !graph_keep_data(one->graph, needs_all ? INT64_MAX : SMALL, &d))
        host_note(w->host, "the inputs of %s cannot be kept: %s", one->label, d.message);
}

static void add_case(Watch *w, Case *one) {
    bool is_finding = verdict_status(one->diff.verdict, w->ruling->is_strict) == STATUS_FINDING;
    w->has_finding |= is_finding;
    if (!ruling_add(w->ruling, one))
        return;
    if (is_finding && w->options->saves && one == w->ruling->worst)
        w->saving = one;
    keep_data(w, one, is_finding);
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
    w->saving = json_flag_at(message->header, "has_died") ? NULL : w->saving;
    graph_release(graph);
    graph_release(none);
}

/* A recording holds the whole storage of an input that has changed. */
static Tensor *with_new_contents(const Value *input, const Tensor *before, const Tensor *contents,
                                 Diag *d) {
    if (!tensor_fetch(before, d) || !tensor_fetch(contents, d))
        return NULL;
    Tensor *storage = tensor_new(before->dtype, before->rank, before->shape, d);
    Layout layout = value_layout(input);
    if (storage) {
        memcpy(storage->bytes, before->bytes, tensor_byte_count(before));
        tensor_scatter(storage, &layout, contents);
    }
    return storage;
}

/* The program lends that storage itself where it can, and else the elements of the input. */
static bool add_final(Recording *run, const json_t *label, Tensor *now, Diag *d) {
    const Value *input = graph_find(run->graph, json_text_at(label, "input"));
    bool is_whole = json_flag_at(label, "is_whole");
    if (!input || !tensor_has_type_of(now, is_whole ? input->root : input))
        return diag_fail_as(d, FAIL_UNAVAILABLE, "the call changes the shape of an input");
    Tensor **final = &run->finals[input->root->id], *old = *final;
    *final = is_whole ? tensor_share(now)
                      : with_new_contents(input, old ? old : input->root->node->input->data.tensor,
                                          now, d);
    if (!old && !run->stray.has_happened)
        run->stray = (StrayWrite){true, input->root->id, -1};
    tensor_release(old);
    return *final != NULL;
}

static bool add_finals(const Reply *message, int first, Recording *run, Diag *d) {
    const Graph *graph = run->graph;
    const bool *is_mutated = graph_mutated_inputs(graph, &run->arena);
    for (int id = 0; id < graph->values.count; id++)
        if (is_mutated[id] && !run->omits_finals)
            run->finals[id] = tensor_share(graph->values.items[id]->node->input->data.tensor);
    size_t place;
    json_t *label;
    json_array_foreach(json_object_get(message->header, "changed"), place, label) {
        if (!add_final(run, label, message->tensors[first + (int)place], d))
            return false;
    }
    return true;
}

/* The program knows its values by name, and a recording knows them by id. */
static void number_labels(const Reply *message, const Graph *graph) {
    Arena arena = {0};
    Map values = {0};
    VEC_EACH(value, graph->values)
        if ((*value)->name)
            map_put(&values, &arena, (*value)->name, *value);
    size_t place;
    json_t *label;
    json_array_foreach(json_object_get(message->header, "tensors"), place, label) {
        const char *name = json_text_at(label, "value"), *owner = json_text_at(label, "owner");
        const Value *value = name || owner ? map_get(&values, name ? name : owner) : NULL;
        if (value)
            json_object_set_new(label, name ? "value" : "owner",
                                json_integer(name ? value->id : value->root->id));
    }
    arena_release(&arena);
}

static bool read_recording(const Reply *message, Graph *graph, Recording *run, Diag *d) {
    Reply labelled = *message;
    labelled.count = (int)json_array_size(json_object_get(message->header, "tensors"));
    number_labels(message, graph);
    if (!reply_to_recording(&labelled, graph, run, d))
        return false;
    run->graph = graph;
    run->is_live = true;
    run->omits_finals = !json_is_array(json_object_get(message->header, "changed"));
    return add_finals(message, labelled.count, run, d);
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
    bool ok = read_recording(message, one->graph, &run, d);
    run.is_left_shown = is_left;
    run.uses_gpu_libraries = target_uses_gpu_libraries(&options.on);
    ok = ok && diff_targets(w->host, one->graph, &options, &one->diff, d);
    recording_free(&run);
    if (ok)
        json_object_set_new(w->answer, "dropped", dropped_guesses(message, one->graph, is_left));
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
    w->has_named_compiler |= !is_own || json_flag_at(message->header, "has_inductor");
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

static void hear_recording(Watch *w, const Reply *message, Arena *arena, Diag *d) {
    Diag own = {0};
    Graph *graph = load_called_graph(w, message, &own);
    Case *one = case_for(w, message, graph, arena);
    bool is_judged = graph && judge_case(w, message, one, &own);
    if (needs_new_pairing(w, message, one, &own)) {
        json_object_set_new(w->answer, "pairs_again", json_true());
        case_free(one);
    } else if (is_judged) {
        const char *line = users_line(message, one->diff.node);
        one->nonfinite_source =
            one->diff.nonfinite ? users_line(message, one->diff.nonfinite->node) : NULL;
        one->nonfinite_source = one->nonfinite_source ? one->nonfinite_source : one->site.source;
        one->site.source = line ? line : one->site.source;
        w->ruling->checked.kernels +=
            one->diff.verdict == UNSURE ? 0 : (int)json_integer_at(message->header, "kernels");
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
    json_t *found = graph && read_recording(message, graph, &run, &own)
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
    if (w->options->saves && (!on || on->compiles_slowly))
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
    Case *saving = w->saving;
    const char *event = reply_text(message, "event");
    w->saving = NULL;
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
    } else if (str_equal(event, "saved") && saving) {
        saving->saved = json_incref(message->header);
        saving->forward = load_sent_graph(w, message, "forward", &(LoadOptions){0}, &(Diag){0});
        saving->replay = load_sent_graph(w, message, "graph", &(LoadOptions){0}, &(Diag){0});
    }
    arena_release(&arena);
}

static bool fail_for_no_call(const Watch *w, const char *ending, Diag *d) {
    const char *name = w->options->command.words[0];
    if (ending)
        return diag_fail(
            d, "%s %s, before any compiled function had run. Make it work without tgdb first", name,
            ending);
    if (json_object_size(w->options->command.settings))
        return diag_fail(d, "%s makes none of the calls that --calls and --every ask for", name);
    return diag_fail(d,
                     "%s never compiles anything. It must pass a function or a module to "
                     "torch.compile, and then call that with tensors%s",
                     name, w->options->command.is_script ? "; its arguments go after `--`" : "");
}

/* What did not run was not checked. */
static bool judge_ending(Watch *w, Diag *d) {
    const char *how = observer_ending(w->observer);
    const char *ending = w->error ? arena_printf(&w->arena, "raises %s", w->error)
                         : how    ? arena_printf(&w->arena, "ends with %s", how)
                                  : NULL;
    const Target *on = &w->options->diff.on;
    if (w->ruling->checked.calls == 0 && (ending || w->ruling->unchecked.count == 0))
        return fail_for_no_call(w, ending, d);
    if (ending)
        ruling_add_unchecked(w->ruling, "the rest of the program",
                             arena_printf(&w->arena, "it %s", ending));
    if (on->kind && !w->has_named_compiler && w->ruling->unchecked.count == 0)
        ruling_add_unchecked(w->ruling, on->name,
                             "the program compiles none of its graphs with that");
    return true;
}

bool program_judge(Host *host, const ProgramOptions *options, Ruling *ruling, Diag *d) {
    Watch w = {.host = host, .options = options, .ruling = ruling, .answer = json_object()};
    ruling->is_of_program = true;
    w.observer = observer_start(host, &options->command, d);
    if (w.observer && options->command.is_script)
        prepare_replay(&w);
    bool stops = false;
    for (Reply message = {0}; w.observer && !stops && observer_next(w.observer, &message, d);
         reply_free(&message)) {
        if (options->show_progress)
            options->show_progress(ruling);
        hear(&w, &message, d);
        if (options->show_progress)
            options->show_progress(NULL);
        stops = d->failure || (w.has_finding && !w.saving && !options->keeps_going);
        stops |= options->most_calls && ruling->checked.calls > options->most_calls;
        observer_answer(w.observer, w.saving != NULL && !stops, stops, w.answer);
        json_object_clear(w.answer);
    }
    bool ok = !d->failure && (stops || judge_ending(&w, d));
    observer_close(w.observer);
    json_decref(w.answer);
    arena_release(&w.arena);
    return ok;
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
    Ruling ruling = {.is_of_program = true};
    Watch w = {.host = host, .options = options, .ruling = &ruling, .answer = json_object()};
    w.observer = observer_start(host, &options->command, d);
    if (w.observer && service->announce)
        service->announce(observer_folder(w.observer));
    for (Reply message = {0}; w.observer && observer_next(w.observer, &message, d);
         reply_free(&message)) {
        const char *event = reply_text(&message, "event");
        if (str_equal(event, "ruling"))
            hand_over_ruling(&w, service);
        else if (str_equal(event, "result") && !service->result)
            service->result = json_incref(message.header);
        else
            hear(&w, &message, d);
        json_object_set_new(w.answer, "has_finding", json_boolean(w.has_finding));
        observer_answer(w.observer, false, false, w.answer);
        json_object_clear(w.answer);
    }
    if (w.has_finding)
        service->display(&service->untold, &ruling);
    observer_close(w.observer);
    json_decref(w.answer);
    arena_release(&w.arena);
    ruling_free(&ruling);
    return !d->failure;
}
