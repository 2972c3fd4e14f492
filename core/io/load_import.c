/* load_import.c: graphs from the formats that a Python worker reads. */
#include "io/formats.h"

#include "base/json.h"
#include "target/python/bridge.h"

static json_t *script_request(const char *job, const char *path, const LoadOptions *options) {
    return json_pack("{s:s, s:o, s:o, s:o}", "job", job, "path", json_string_nocheck(path),
                     "arguments", json_words(options->arguments, options->argument_count),
                     "settings", json_words(options->settings, options->setting_count));
}

Graph *load_scratch_graph(Host *host, const char *path, const char *source,
                          const LoadOptions *options, Diag *d) {
    Text text = {0};
    Graph *graph = file_read(path, &text, d) ? load_tidy_text(host, &text, path, options, d) : NULL;
    text_free(&text);
    if (!graph)
        return NULL;
    graph->path = arena_strdup(&graph->arena, source);
    VEC_EACH(node, graph->nodes)
        if ((*node)->input)
            ((Input *)(*node)->input)->data.file = NULL;
    return graph;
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
    json_array_foreach(json_object_get(reply->header, "left_out"), place, entry)
        loaded_leave_out(loaded, json_text_at(entry, "what"), json_text_at(entry, "why"));
    json_array_foreach(graphs, place, entry) {
        if (options->number && options->number != (int)place + 1)
            continue;
        const char *label = json_text_at(entry, "label");
        Diag own = {0};
        Graph *graph = load_scratch_graph(host, json_text_at(entry, "path"), path, options, &own);
        if (loaded_add(loaded, graph, label, (int)place + 1)) {
            add_lost_settings(graph, json_object_get(entry, "lost"));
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

static bool ask_for_graphs(Host *host, const char *path, const char *adapter, const Text *text,
                           const LoadOptions *options, Loaded *loaded, Diag *d) {
    if (!text && !file_exists(path))
        return diag_fail(d, "cannot read %s: there is no such file", path);
    const char *folder = file_make_scratch(&loaded->arena, d);
    if (!folder)
        return false;
    json_t *request = script_request("import_graphs", path, options);
    json_object_update_new(request, json_pack("{s:o, s:s*}", "folder", json_string_nocheck(folder),
                                              "adapter", adapter));
    json_object_set_new(request, "text", json_text(text ? text_str(text) : NULL));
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
    return ask_for_graphs(host, path, format_of(path)->adapter, NULL, options, loaded, d);
}

bool script_uses_jax(const char *path) {
    ScopedText text = {0};
    const char *source = file_read(path, &text, &(Diag){0}) ? text_str(&text) : "";
    return (strstr(source, "import jax") || strstr(source, "from jax")) &&
           !strstr(source, "import torch") && !strstr(source, "from torch");
}

bool load_script(Host *host, const char *path, const LoadOptions *options, Loaded *loaded,
                 Diag *d) {
    if (script_uses_jax(path))
        return ask_for_graphs(host, path, "stablehlo", NULL, options, loaded, d);
    if (file_exists(path))
        bridge_trust_custom_ops(host);
    return ask_for_graphs(host, path, NULL, NULL, options, loaded, d);
}

bool load_stablehlo(Host *host, const char *path, const Text *text, const LoadOptions *options,
                    Loaded *loaded, Diag *d) {
    return ask_for_graphs(host, path, "stablehlo", text, options, loaded, d);
}
