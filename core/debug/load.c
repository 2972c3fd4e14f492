#include "debug/load.h"

#include "format/mlir.h"
#include "format/python.h"
#include "format/untidy.h"
#include "target/bridge.h"

/* The formats that Python reads: with PyTorch, or with a guest. */
static const struct {
    const char *suffix, *guest;
} importers[] = {{".py"}, {".pt2"}, {".onnx", "onnx"}};

static const Expectation *recorded_result(const Graph *graph, const Value *value) {
    VEC_EACH(expectation, graph->expectations)
        if (expectation->value == value)
            return expectation;
    return NULL;
}

static bool is_replaced_by_record(const Graph *graph, const Node *node) {
    bool is_recorded = op_is_custom(node->op);
    VEC_EACH(result, node->results)
        is_recorded = is_recorded && recorded_result(graph, *result);
    return is_recorded;
}

static Value *same_place(Value *old, void *map) {
    return ((Value **)map)[old->id];
}

static void copy_with_records(Graph *to, void *context) {
    const Graph *from = context;
    Value **map = ARENA_NEW(&to->arena, Value *, from->values.count);
    VEC_EACH(node, from->nodes) {
        const Node *copy =
            is_replaced_by_record(from, *node) ? NULL : graph_copy_node(to, *node, same_place, map);
        for (int i = 0; i < (*node)->results.count; i++) {
            const Value *old = (*node)->results.items[i];
            map[old->id] = copy ? copy->results.items[i] : NULL;
            if (copy)
                continue;
            Input input = {old->is_scalar ? ROLE_SCALAR : ROLE_INPUT,
                           .data = recorded_result(from, old)->data};
            map[old->id] = graph_add_input(
                to, &input, &(ResultType){old->dtype, old->is_scalar, value_shape(old)}, NULL);
            value_copy_identity(map[old->id], old);
        }
    }
    VEC_EACH(output, from->outputs)
        VEC_PUSH(&to->arena, to->outputs, *output ? map[(*output)->id] : NULL);
    VEC_EACH(expectation, from->expectations)
        if (!is_replaced_by_record(from, expectation->value->node))
            VEC_PUSH(
                &to->arena, to->expectations,
                (Expectation){map[expectation->value->id], graph_copy_data(to, expectation->data)});
}

/* Without the Python that defines a custom op, its recorded results serve as inputs. */
static Graph *without_custom_ops(Host *host, Graph *graph, Diag *d) {
    const Node *first = NULL;
    VEC_EACH(node, graph->nodes)
        if (!first && is_replaced_by_record(graph, *node))
            first = *node;
    if (!first || bridge_has_custom_ops(host))
        return graph;
    host_note(host, "without --load-python, the recorded results of %s serve as inputs",
              first->op->name);
    Graph *copy = graph_new_like(graph);
    bool ok = graph_try(copy, copy_with_records, graph, d);
    graph_release(graph);
    if (!ok)
        graph_release(copy);
    return ok ? copy : NULL;
}

static bool names_a_program(const Graph *graph) {
    Target own;
    return graph->target && target_find(graph->target, &own, &(Diag){0}) &&
           own.kind->runs_named_file;
}

static Graph *parse_tidy(Host *host, const Text *text, const char *path, const LoadOptions *options,
                         Diag *d) {
    ReadOptions read = {ref_oracle(&host->opaque), options->settings, options->setting_count};
    Graph *graph = tg_parse(text_str(text), text->length, path, &read, d);
    if (graph && names_a_program(graph)) {
        diag_fail(d, "%s: a graph cannot name a program as its target; give that with --on", path);
        graph_release(graph);
        return NULL;
    }
    return graph ? without_custom_ops(host, graph, d) : NULL;
}

static bool keep_wanted_block(Text *text, const char *path, int number, Diag *d) {
    int count = untidy_count_blocks(text, "tg ");
    if (count > 1 && !number)
        return diag_fail(d, "%s has %d Markdown blocks with a graph; --graph N chooses one", path,
                         count);
    if (number > 1 && number > count)
        return diag_fail(d, "there is no graph %d: %s holds %s", number, path,
                         count > 1 ? "fewer" : "one");
    untidy_keep_block(text, "tg ", number);
    untidy_straighten(text); /* a block may be quoted where the rest is not */
    return true;
}

Graph *load_text(Host *host, const Text *text, const char *path, const LoadOptions *options,
                 Diag *d) {
    Text own = {0};
    text_append(&own, text_str(text), text->length);
    bool ok = untidy_decode(&own, path, d) && keep_wanted_block(&own, path, options->number, d);
    Graph *graph = ok ? parse_tidy(host, &own, path, options, d) : NULL;
    text_free(&own);
    return graph;
}

static bool add_graph(Graph *graph, const char *label, int number, Loaded *loaded) {
    if (graph)
        VEC_PUSH(&loaded->arena, loaded->graphs,
                 (LoadedGraph){graph, arena_strdup(&loaded->arena, label), number});
    return graph != NULL;
}

static bool add_file(Host *host, const char *path, const char *label, int number,
                     const LoadOptions *options, Loaded *loaded, Diag *d) {
    Text text = {0};
    Graph *graph = file_read(path, &text, d) ? parse_tidy(host, &text, path, options, d) : NULL;
    text_free(&text);
    return add_graph(graph, label, number, loaded);
}

static json_t *strings_as_json(const char *const *strings, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_string_nocheck(strings[i]));
    return list;
}

static json_t *script_request(const char *job, const char *path, const LoadOptions *options) {
    return json_pack("{s:s, s:o, s:o, s:o}", "job", job, "path", json_string_nocheck(path),
                     "arguments", strings_as_json(options->arguments, options->argument_count),
                     "settings", strings_as_json(options->settings, options->setting_count));
}

/* The data stays mapped after its folder has gone, and is saved anew with the graph. */
static void forget_scratch_files(Graph *graph, const char *path) {
    graph->path = arena_strdup(&graph->arena, path);
    VEC_EACH(node, graph->nodes)
        if ((*node)->input)
            ((Input *)(*node)->input)->data.file = NULL;
}

static bool add_imported(Host *host, const char *path, const Reply *reply,
                         const LoadOptions *options, Loaded *loaded, Diag *d) {
    json_t *graphs = json_object_get(reply->header, "graphs"), *entry;
    size_t place;
    loaded->has_run_to_end = json_is_true(json_object_get(reply->header, "ran"));
    loaded->is_partial = !json_is_true(json_object_get(reply->header, "is_whole"));
    json_array_foreach(graphs, place, entry) {
        if (options->number && options->number != (int)place + 1)
            continue;
        const char *label = json_string_value(json_object_get(entry, "label"));
        Diag own = {0};
        if (add_file(host, json_string_value(json_object_get(entry, "path")), label, (int)place + 1,
                     options, loaded, &own)) {
            forget_scratch_files(VEC_LAST(loaded->graphs).graph, path);
        } else if (own.failure == FAIL_UNAVAILABLE && !options->number &&
                   json_array_size(graphs) > 1) {
            host_note(host, "graph %zu, %s, is left out: %s", place + 1, label, own.message);
            loaded->is_partial = true;
        } else {
            return diag_fail_as(d, own.failure, "cannot read what %s was traced to: %s", path,
                                own.message);
        }
    }
    if (loaded->graphs.count == 0 && !options->number)
        return diag_fail_as(d, FAIL_UNAVAILABLE, "none of the graphs of %s can be imported", path);
    return loaded->graphs.count > 0 || diag_fail(d, "there is no graph %d: %s has %zu",
                                                 options->number, path, json_array_size(graphs));
}

static bool import(Host *host, const char *path, const char *guest, const LoadOptions *options,
                   Loaded *loaded, Diag *d) {
    if (!file_exists(path))
        return diag_fail(d, "cannot read %s: there is no such file", path);
    const char *folder = file_make_scratch(&loaded->arena, d);
    if (!folder)
        return false;
    if (str_ends_with(path, ".py")) {
        loaded->script = arena_strdup(&loaded->arena, path);
        bridge_trust_custom_ops(host);
    }
    json_t *request = script_request("import_graphs", path, options);
    json_object_update_new(
        request, json_pack("{s:o, s:s*}", "folder", json_string_nocheck(folder), "guest", guest));
    Reply reply;
    bool ok =
        bridge_ask(host, request, arena_printf(&loaded->arena, "importing %s", path), &reply, d) &&
        add_imported(host, path, &reply, options, loaded, d);
    reply_free(&reply);
    file_remove_tree(folder);
    return ok;
}

static bool add_text(Host *host, Text *text, const char *path, const LoadOptions *options,
                     Loaded *loaded, Diag *d) {
    if (str_starts_with(text_str(text), "ML\xefR"))
        return diag_fail(d, "%s is MLIR bytecode; `torch-mlir-opt FILE` prints it as text", path);
    if (!untidy_decode(text, path, d))
        return false;
    untidy_straighten(text);
    if (str_ends_with(path, ".mlir") ||
        (!str_ends_with(path, ".tg") && mlir_is_likely(text_str(text))))
        return load_mlir(host, text, path, options, loaded, d);
    return keep_wanted_block(text, path, options->number, d) &&
           add_graph(parse_tidy(host, text, path, options, d), path,
                     options->number ? options->number : 1, loaded);
}

bool load_graphs(Host *host, const char *path, const LoadOptions *options, Loaded *loaded,
                 Diag *d) {
    *loaded = (Loaded){0};
    for (int i = 0; i < COUNT_OF(importers); i++)
        if (str_ends_with(path, importers[i].suffix))
            return import(host, path, importers[i].guest, options, loaded, d);
    Text text = {0};
    bool ok = file_read(path, &text, d) && add_text(host, &text, path, options, loaded, d);
    text_free(&text);
    return ok;
}

void loaded_free(Loaded *loaded) {
    VEC_EACH(one, loaded->graphs)
        graph_release(one->graph);
    arena_release(&loaded->arena);
}

void loaded_note_choice(const Host *host, const Loaded *loaded, int place) {
    Text list = {0};
    VEC_EACH(one, loaded->graphs) {
        int ops = graph_op_count(one->graph);
        text_printf(&list, "\n  %d  %s, %d op%s", one->number, one->label, ops, plural(ops));
    }
    if (loaded->graphs.count > 1)
        host_note(host, "there are %d graphs; this is number %d, and --graph N chooses another:%s",
                  loaded->graphs.count, loaded->graphs.items[place].number, list.chars);
    text_free(&list);
}

Graph *load_graph(Host *host, const char *path, const LoadOptions *options, Diag *d) {
    Loaded loaded;
    Graph *graph = load_graphs(host, path, options, &loaded, d)
                       ? graph_share(loaded.graphs.items[0].graph)
                       : NULL;
    if (graph)
        loaded_note_choice(host, &loaded, 0);
    loaded_free(&loaded);
    return graph;
}

bool load_replay(Host *host, const Loaded *loaded, const LoadOptions *options, Text *complaint,
                 Diag *d) {
    json_t *request = script_request("replay_script", loaded->script, options);
    json_object_set_new(request, "ran", json_boolean(loaded->has_run_to_end));
    Reply reply;
    bool ok = bridge_call(host, request, NULL, 0, &reply, d);
    if (ok && !reply.header)
        text_printf(complaint, "ends with %s", reply.crash.cause);
    else if (ok && reply_text(&reply, "complaint"))
        text_puts(complaint, reply_text(&reply, "complaint"));
    reply_free(&reply);
    return ok;
}

bool choose_target(const Graph *graph, const char *name, const char *otherwise, Target *target,
                   Diag *d) {
    return target_find(name ? name : graph && graph->target ? graph->target : otherwise, target, d);
}
