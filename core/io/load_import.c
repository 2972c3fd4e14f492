/* load_import.c: graphs from the formats that a Python worker reads. */
#include "io/formats.h"

#include "base/json.h"
#include "target/python/bridge.h"

static bool add_file(Host *host, const char *path, const char *label, int number,
                     const LoadOptions *options, Loaded *loaded, Diag *d) {
    Text text = {0};
    Graph *graph = file_read(path, &text, d) ? load_tidy_text(host, &text, path, options, d) : NULL;
    text_free(&text);
    return loaded_add(loaded, graph, label, number);
}

static json_t *script_request(const char *job, const char *path, const LoadOptions *options) {
    return json_pack("{s:s, s:o, s:o, s:o}", "job", job, "path", json_string_nocheck(path),
                     "arguments", json_words(options->arguments, options->argument_count),
                     "settings", json_words(options->settings, options->setting_count));
}

/* The data stays mapped after its folder has gone, and is saved anew with the graph. */
static void forget_scratch_files(Graph *graph, const char *path) {
    graph->path = arena_strdup(&graph->arena, path);
    VEC_EACH(node, graph->nodes)
        if ((*node)->input)
            ((Input *)(*node)->input)->data.file = NULL;
}

static void add_lost_settings(Graph *graph, const json_t *lost) {
    size_t place;
    json_t *entry;
    json_array_foreach(lost, place, entry)
        graph_leave_out(graph,
                        (Unchecked){json_text_at(entry, "what"), json_text_at(entry, "why"), true});
}

static bool add_imported(Host *host, const char *path, const Reply *reply,
                         const LoadOptions *options, Loaded *loaded, Diag *d) {
    json_t *graphs = json_object_get(reply->header, "graphs"), *entry;
    size_t place;
    loaded->has_run_to_end = json_is_true(json_object_get(reply->header, "ran"));
    json_array_foreach(json_object_get(reply->header, "left_out"), place, entry)
        loaded_leave_out(loaded, json_text_at(entry, "what"), json_text_at(entry, "why"));
    json_array_foreach(graphs, place, entry) {
        if (options->number && options->number != (int)place + 1)
            continue;
        const char *label = json_text_at(entry, "label");
        Diag own = {0};
        if (add_file(host, json_text_at(entry, "path"), label, (int)place + 1, options, loaded,
                     &own)) {
            forget_scratch_files(VEC_LAST(loaded->graphs).graph, path);
            add_lost_settings(VEC_LAST(loaded->graphs).graph, json_object_get(entry, "lost"));
        } else if (own.failure == FAIL_UNAVAILABLE && !options->number &&
                   json_array_size(graphs) > 1) {
            loaded_leave_out(loaded, label, own.message);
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

static bool ask_for_graphs(Host *host, const char *path, const char *adapter,
                           const LoadOptions *options, Loaded *loaded, Diag *d) {
    if (!file_exists(path))
        return diag_fail(d, "cannot read %s: there is no such file", path);
    const char *folder = file_make_scratch(&loaded->arena, d);
    if (!folder)
        return false;
    json_t *request = script_request("import_graphs", path, options);
    json_object_update_new(request, json_pack("{s:o, s:s*}", "folder", json_string_nocheck(folder),
                                              "adapter", adapter));
    Reply reply;
    bool ok =
        bridge_ask(host, request, arena_printf(&loaded->arena, "importing %s", path), &reply, d) &&
        add_imported(host, path, &reply, options, loaded, d);
    reply_free(&reply);
    file_remove_tree(folder);
    return ok;
}

bool load_import(Host *host, const char *path, const LoadOptions *options, Loaded *loaded,
                 Diag *d) {
    return ask_for_graphs(host, path, format_of(path)->adapter, options, loaded, d);
}

bool load_script(Host *host, const char *path, const LoadOptions *options, Loaded *loaded,
                 Diag *d) {
    loaded->script = arena_strdup(&loaded->arena, path);
    if (file_exists(path))
        bridge_trust_custom_ops(host);
    return ask_for_graphs(host, path, NULL, options, loaded, d);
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
