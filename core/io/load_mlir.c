/* load_mlir.c: each function of an MLIR text is a graph. */
#include "io/loader.h"

#include "format/mlir/mlir.h"
#include <string.h>

static void pass_on_notes(const Host *host, Text *notes) {
    for (char *rest = notes->chars; rest && *rest;)
        host_note(host, "%s", strsep(&rest, "\n"));
}

static bool add_function(Host *host, const MlirText *mlir, int place, const LoadOptions *options,
                         Loaded *loaded, Diag *d) {
    ReadOptions read = {ref_oracle(&host->opaque), options->settings, options->setting_count};
    Text notes = {0};
    Graph *graph = mlir_read(mlir, place, &read, &notes, d);
    if (graph && loaded->graphs.count == 0)
        pass_on_notes(host, &notes);
    text_free(&notes);
    return loaded_add(loaded, graph, mlir_function_label(mlir, place), place + 1);
}

/* The later dumps of a log have left the torch dialect, so only a text without any graph fails. */
static bool add_functions(Host *host, const MlirText *mlir, const LoadOptions *options,
                          Loaded *loaded, Diag *d) {
    Diag first = {0};
    for (int place = 0; place < mlir_function_count(mlir) && interrupt_check(d); place++) {
        Diag own = {0};
        if (add_function(host, mlir, place, options, loaded, &own))
            continue;
        first = first.failure ? first : own;
        own.message[strcspn(own.message, "\n")] = '\0';
        loaded_leave_out(loaded, mlir_function_label(mlir, place), own.message);
    }
    if (loaded->graphs.count == 0 && !d->failure)
        *d = first;
    return !d->failure;
}

bool load_mlir(Host *host, const Text *text, const char *path, const LoadOptions *options,
               Loaded *loaded, Diag *d) {
    MlirText *mlir = mlir_open(text_str(text), text->length, path);
    int count = mlir_function_count(mlir);
    if (count == 0)
        diag_fail(d, "%s has no function; tgdb reads a `func.func` in the torch dialect", path);
    else if (options->number > count)
        diag_fail(d, "there is no graph %d: %s has %d", options->number, path, count);
    else if (options->number)
        add_function(host, mlir, options->number - 1, options, loaded, d);
    else
        add_functions(host, mlir, options, loaded, d);
    mlir_close(mlir);
    return !d->failure;
}
