#include "io/run_folder.h"

#include "io/export.h"
#include "io/formats.h"
#include "judge/json.h"
#include "target/python/bridge.h"
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT = 1 };

static const char manifest_name[] = "recording.json", graph_name[] = "finding.tg",
                  setup_name[] = "setup.py";

static const char summary_library[] = {
#include "summary.so.inc"
};

static const char *inside(Arena *arena, const char *path, const char *name) {
    return arena_printf(arena, "%s%s%s", path, str_ends_with(path, "/") ? "" : "/", name);
}

static bool has_file(const char *path, const char *name) {
    ScopedArena arena = {0};
    return path && file_is_regular(inside(&arena, path, name));
}

bool run_folder_is_one(const char *path) {
    return has_file(path, manifest_name);
}

bool run_folder_has_graph(const char *path) {
    return has_file(path, graph_name);
}

static bool is_empty(const char *path) {
    DIR *listing = opendir(path);
    int count = 0;
    while (listing && readdir(listing))
        count++;
    if (listing)
        closedir(listing);
    return listing && count <= 2;
}

static bool write_manifest(const char *path, const json_t *manifest, Diag *d) {
    ScopedArena arena = {0};
    char *text = json_dumps(manifest, JSON_INDENT(1));
    bool ok = file_write(inside(&arena, path, manifest_name), text, strlen(text), d);
    free(text);
    return ok;
}

bool run_folder_begin(const char *path, CommandLine *line, Diag *d) {
    char absolute[PATH_MAX];
    if (file_exists(path) && !is_empty(path))
        return diag_fail(d, "%s is %s, and is never overwritten; choose another -o", path,
                         run_folder_is_one(path) ? "a recording" : "not an empty folder");
    json_auto_t *manifest =
        json_pack("{s:i, s:o}", "format", FORMAT, "program", json_text(path_base(line->words[0])));
    if (!file_make_folders(path, d) || !write_manifest(path, manifest, d))
        return false;
    if (!realpath(path, absolute))
        return file_fail(d, "find", path);
    json_object_set_new(line->settings, "recording", json_text(absolute));
    line->library = summary_library;
    line->library_size = sizeof summary_library;
    return true;
}

static bool save_finding(Host *host, const char *path, Graph *graph, Diag *d) {
    ScopedArena arena = {0};
    ScopedText data_file = {0};
    const char *setup = bridge_setup(host);
    return (!setup || file_write(inside(&arena, path, setup_name), setup, strlen(setup), d)) &&
           export_save(host, graph, inside(&arena, path, graph_name), &data_file, d);
}

/* Gives what was unchecked before, which is missing from a comparison of two runs too. */
static json_t *add_unjudged(Ruling *ruling) {
    ScopedArena arena = {0};
    json_auto_t *before = ruling_as_json(ruling);
    if (ruling->only_logged)
        ruling_add_unchecked(
            ruling,
            arena_printf(&arena, "%d call%s", ruling->only_logged, plural(ruling->only_logged)),
            "they were only logged; `record --every 1` judges each");
    if (!ruling->checked.calls && !ruling->only_logged && !ruling->worst)
        ruling_add_unchecked(ruling, "the run",
                             "it compiles nothing, so hold it --against another");
    return json_incref(json_object_get(before, "unchecked"));
}

bool run_folder_finish(Host *host, const char *path, Ruling *ruling, RulingDisplay *display,
                       Diag *d) {
    json_auto_t *manifest = run_folder_read(path, d);
    const Case *replayed = ruling_has_finding(ruling) ? ruling->worst->replayed : NULL;
    ScopedText text = {0};
    if (!manifest)
        return false;
    json_object_set_new(manifest, "left_out", add_unjudged(ruling));
    display(&text, ruling);
    json_object_update_new(manifest,
                           json_pack("{s:o, s:o, s:i}", "ruling", ruling_as_json(ruling), "text",
                                     json_text(text_str(&text)), "status", ruling_status(ruling)));
    return write_manifest(path, manifest, d) &&
           (!replayed || save_finding(host, path, replayed->graph, d));
}

/* Gives the first key whose value is not as run_folder_finish writes it, or NULL. */
static const char *damaged_key(const json_t *manifest) {
    const json_t *left_out = json_object_get(manifest, "left_out"),
                 *ruling = json_object_get(manifest, "ruling"),
                 *status = json_object_get(manifest, "status");
    bool is_list = !left_out || json_is_array(left_out);
    for (size_t i = 0; i < json_array_size(left_out); i++)
        is_list &= json_is_object(json_array_get(left_out, i));
    json_int_t number = json_is_integer(status) ? json_integer_value(status) : -1;
    if (!is_list)
        return "left_out";
    if (ruling && !json_text_at(ruling, "verdict"))
        return "ruling";
    if (ruling && !json_text_at(manifest, "text"))
        return "text";
    if (ruling && number != STATUS_CLEAN && number != STATUS_FINDING &&
        number != STATUS_CANNOT_TELL)
        return "status";
    return NULL;
}

json_t *run_folder_read(const char *path, Diag *d) {
    ScopedArena arena = {0};
    const char *file = inside(&arena, path, manifest_name);
    json_error_t error;
    json_t *manifest = json_load_file(file, 0, &error);
    json_int_t format = json_integer_at(manifest, "format");
    const char *damaged = damaged_key(manifest);
    if (format == FORMAT && !damaged)
        return manifest;
    if (format == FORMAT)
        diag_fail(d, "%s is damaged in its '%s'", file, damaged);
    else if (format > FORMAT)
        diag_fail(d, "%s is a recording in format %lld, and needs a newer tgdb", path,
                  (long long)format);
    else
        diag_fail(d, "%s is damaged: %s", file, manifest ? "it names no format" : error.text);
    json_decref(manifest);
    return NULL;
}

bool run_folder_load(Host *host, const char *path, const LoadOptions *options, Loaded *loaded,
                     Diag *d) {
    ScopedArena arena = {0};
    json_auto_t *manifest = run_folder_read(path, d);
    const char *setup = inside(&arena, path, setup_name);
    if (manifest && !run_folder_has_graph(path))
        diag_fail(d,
                  "%s holds no graph, since it has no finding that a graph shows; `tgdb diff %s` "
                  "tells what it has",
                  path, path);
    if (d->failure)
        return false;
    if (file_exists(setup))
        host_note(host, "running %s, which has what the program added to the compiler", setup);
    return (!file_exists(setup) || bridge_load_python(host, setup, d)) &&
           load_graphs(host, inside(&arena, path, graph_name), options, loaded, d);
}
