#include "io/formats.h"

#include "base/inputs.h"
#include "format/mlir/mlir.h"
#include "format/untidy.h"
#include "io/run_folder.h"
#include <string.h>

static bool names_a_program(const Graph *graph) {
    Target own;
    return graph->target && target_find(graph->target, &own, &(Diag){0}) &&
           own.kind->runs_named_file;
}

Graph *load_tidy_text(Host *host, const Text *text, const char *path, const LoadOptions *options,
                      Diag *d) {
    ReadOptions read = {
        ref_oracle(&host->opaque), options->settings, options->setting_count, options->lent,
        options->lent_count,       options->path,     options->path_length};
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
    Graph *graph = ok ? load_tidy_text(host, &own, path, options, d) : NULL;
    text_free(&own);
    return graph;
}

bool loaded_add(Loaded *loaded, Graph *graph, const char *label, int number) {
    if (graph)
        VEC_PUSH(&loaded->arena, loaded->graphs,
                 (LoadedGraph){graph, arena_strdup(&loaded->arena, label), number});
    return graph != NULL;
}

void graph_leave_out(Graph *graph, Unchecked part) {
    part.what = arena_strdup(&graph->arena, part.what);
    part.why = arena_strdup(&graph->arena, part.why);
    VEC_PUSH(&graph->arena, graph->left_out, part);
}

void loaded_leave_out(Loaded *loaded, const char *what, const char *why) {
    VEC_PUSH(&loaded->arena, loaded->left_out,
             (Unchecked){arena_strdup(&loaded->arena, what), arena_strdup(&loaded->arena, why)});
}

static void pass_on_notes(const Host *host, Text *notes) {
    for (char *rest = notes->chars; rest && *rest;)
        host_note(host, "%s", strsep(&rest, "\n"));
}

static bool add_mlir_function(Host *host, const MlirText *mlir, int place,
                              const LoadOptions *options, Loaded *loaded, Diag *d) {
    ReadOptions read = {ref_oracle(&host->opaque), options->settings, options->setting_count};
    Text notes = {0};
    Graph *graph = mlir_read(mlir, place, &read, &notes, d);
    if (graph && loaded->graphs.count == 0)
        pass_on_notes(host, &notes);
    text_free(&notes);
    return loaded_add(loaded, graph, mlir_function_label(mlir, place), place + 1);
}

/* The later dumps of a log have left the torch dialect, so only a text without any graph fails. */
static bool add_mlir_functions(Host *host, const MlirText *mlir, const LoadOptions *options,
                               Loaded *loaded, Diag *d) {
    Diag first = {0};
    for (int place = 0; place < mlir_function_count(mlir) && interrupt_check(d); place++) {
        Diag own = {0};
        if (add_mlir_function(host, mlir, place, options, loaded, &own))
            continue;
        first = first.failure ? first : own;
        own.message[strcspn(own.message, "\n")] = '\0';
        loaded_leave_out(loaded, mlir_function_label(mlir, place), own.message);
    }
    if (loaded->graphs.count == 0 && !d->failure)
        *d = first;
    return !d->failure;
}

/* Each function of an MLIR text is a graph. */
static bool add_mlir(Host *host, const Text *text, const char *path, const LoadOptions *options,
                     Loaded *loaded, Diag *d) {
    MlirText *mlir = mlir_open(text_str(text), text->length, path);
    int count = mlir_function_count(mlir);
    if (count == 0)
        diag_fail(d, "%s has no function; tgdb reads a `func.func` in the torch dialect", path);
    else if (options->number > count)
        diag_fail(d, "there is no graph %d: %s has %d", options->number, path, count);
    else if (options->number)
        add_mlir_function(host, mlir, options->number - 1, options, loaded, d);
    else
        add_mlir_functions(host, mlir, options, loaded, d);
    mlir_close(mlir);
    return !d->failure;
}

static bool has_bytes(const Text *text, const char *word) {
    return memmem(text_str(text), text->length, word, strlen(word)) != NULL;
}

static bool is_stablehlo(const Text *text) {
    bool is_other = has_bytes(text, "!torch.") || str_starts_with(text_str(text), "tg ") ||
                    has_bytes(text, "\ntg ");
    return !is_other && has_bytes(text, "func.func") &&
           (has_bytes(text, "stablehlo.") || has_bytes(text, "chlo.") || has_bytes(text, "@jit_"));
}

static bool add_text(Host *host, Text *text, const char *path, const LoadOptions *options,
                     Loaded *loaded, Diag *d) {
    bool is_bytecode = str_starts_with(text_str(text), "ML\xefR");
    if (is_bytecode && (has_bytes(text, "stablehlo") || has_bytes(text, "vhlo")))
        return load_stablehlo(host, path, NULL, options, loaded, d);
    if (is_bytecode)
        return diag_fail(d, "%s is MLIR bytecode; `torch-mlir-opt FILE` prints it as text", path);
    if (str_ends_with(path, ".lua"))
        return diag_fail(d, "%s is not a graph; `tgdb lua FILE` runs a Lua script", path);
    if (!untidy_decode(text, path, d))
        return false;
    if (text->length == 0)
        return diag_fail(d, "%s is empty", path);
    untidy_straighten(text);
    if (!str_ends_with(path, ".tg") && is_stablehlo(text)) {
        untidy_keep_block(text, NULL, 1);
        return load_stablehlo(host, path, text, options, loaded, d);
    }
    if (str_ends_with(path, ".mlir") ||
        (!str_ends_with(path, ".tg") && mlir_is_likely(text_str(text))))
        return add_mlir(host, text, path, options, loaded, d);
    return keep_wanted_block(text, path, options->number, d) &&
           loaded_add(loaded, load_tidy_text(host, text, path, options, d), path,
                      options->number ? options->number : 1);
}

static bool read_graphs(Host *host, const char *path, const LoadOptions *options, Loaded *loaded,
                        Diag *d) {
    if (run_folder_is_one(path))
        return run_folder_load(host, path, options, loaded, d);
    inputs_add(path);
    if (format_of(path)->load)
        return format_of(path)->load(host, path, options, loaded, d);
    Text text = {0};
    bool ok = file_read(path, &text, d) && add_text(host, &text, path, options, loaded, d);
    text_free(&text);
    return ok;
}

bool load_graphs(Host *host, const char *path, const LoadOptions *options, Loaded *loaded,
                 Diag *d) {
    *loaded = (Loaded){0};
    if (!read_graphs(host, path, options, loaded, d))
        return false;
    VEC_EACH(one, loaded->graphs)
        VEC_EACH(part, loaded->left_out)
            if (!options->number) /* else the user has asked for this graph alone */
                graph_leave_out(one->graph, *part);
    return true;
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
    VEC_EACH(part, loaded->graphs.items[place].graph->left_out)
        host_note(host, "%s is left out: %s", part->what, part->why);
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

bool choose_target(const Graph *graph, const char *name, const char *otherwise, Target *target,
                   Diag *d) {
    return target_find(name ? name : graph && graph->target ? graph->target : otherwise, target, d);
}
