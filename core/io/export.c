#include "io/export.h"

#include "format/dot.h"
#include "format/mlir/mlir.h"
#include "format/python/repro.h"
#include "io/formats.h"
#include "io/standalone.h"
#include "ir/original.h"
#include "lower/portable.h"
#include "target/python/bridge.h"
#include "target/python/targets.h"
#include "target/reference.h"
#include <math.h>
#include <stdlib.h>

/* Eager has errors of its own, and the printed figures are rounded. */
static const double both_sides = 2.2;

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Two numbers that cover a bound for each element: a few times the typical relative one, and then
 * whatever is left over. Open elements cannot be said this way, and get the others' tolerance. */
static Tolerance summarise(const Tensor *values, const Tensor *bounds, Arena *arena) {
    const double *limits = (const double *)bounds->bytes;
    VEC(double) ratios = {0};
    for (int64_t i = 0; i < values->count && !dtype_is_integral(values->dtype); i++) {
        double ratio = limits[i] / number_magnitude(tensor_get(values, i));
        if (ratio > 0 && ratio < 1)
            VEC_PUSH(arena, ratios, ratio);
    }
    if (ratios.count)
        qsort(ratios.items, (size_t)ratios.count, sizeof(double), compare_doubles);
    double rtol = ratios.count ? 4 * ratios.items[ratios.count / 2] : 0, atol = 0;
    for (int64_t i = 0; i < values->count; i++)
        if (isfinite(limits[i]))
            atol = fmax(atol, limits[i] - rtol * number_magnitude(tensor_get(values, i)));
    return (Tolerance){rtol * both_sides, atol > 0 ? fmax(atol * both_sides, 1e-300) : 0};
}

static bool write_python(const Export *e, const Recording *truth, Results *results, Diag *d) {
    Tolerance *tolerances = ARENA_NEW(&results->arena, Tolerance, e->graph->values.count);
    VEC_EACH(result, *results)
        tolerances[result->value->id] =
            summarise(recording_result(truth, result), result->tolerance, &results->arena);
    return repro_write(e->graph, e->path, device_names[target_device(e->target)],
                       bridge_setup(e->host), tolerances, e->data_file, d);
}

static bool write_by_target(const Export *e, const Recording *truth, Results *results, Diag *d) {
    VEC(Tensor *) expected = {0};
    VEC_EACH(result, *results) {
        VEC_PUSH(&results->arena, expected, (Tensor *)recording_result(truth, result));
        VEC_PUSH(&results->arena, expected, result->tolerance);
    }
    return python_write_repro(e->host, e->target, e->graph, expected.items, expected.count, e->path,
                              e->data_file, d);
}

/* Frees the text. */
static bool write_if_printed(const Export *e, bool is_printed, Text *text, Diag *d) {
    bool ok = is_printed && file_write(e->path, text->chars, text->length, d);
    text_free(text);
    return ok;
}

static bool write_kernels(const Export *e, const Recording *truth, Results *results, Diag *d) {
    Target target;
    Text text = {0};
    bool ok = target_find(device_names[str_ends_with(e->path, ".cu") ? DEVICE_CUDA : DEVICE_CPU],
                          &target, d) &&
              standalone_print(&text, e->host, e->graph, &target, truth, results, d);
    return write_if_printed(e, ok, &text, d);
}

bool export_program(const Export *e, Diag *d) {
    ScopedRecording truth = {0};
    ScopedRecording run = {0}; /* which tells the target's arithmetic */
    Results results = {0};
    bool is_python = str_ends_with(e->path, ".py"),
         is_own = is_python && e->target->kind->repro_needs;
    bool has_run = is_own &&
                   target_run(e->host, e->target, e->graph, &(Request){0}, &run, &(Diag){0}) &&
                   run.crash.kind == NO_CRASH;
    bool ok = reference_run(e->graph, &(Request){0}, &(RefOptions){.opaque = &e->host->opaque},
                            &truth, d) &&
              spread_of_results(e->host, e->graph, has_run ? &run : NULL, &results, d) &&
              (is_own      ? write_by_target
               : is_python ? write_python
                           : write_kernels)(e, &truth, &results, d);
    results_free(&results);
    return ok;
}

bool export_dot(const Export *e, Diag *d) {
    Text text = {0};
    dot_print(&text, e->graph);
    return write_if_printed(e, true, &text, d);
}

static bool write_by_adapter(const Export *e, const char *adapter, Diag *d) {
    return file_check_writable(e->path, d) &&
           python_write(e->host, adapter, e->graph, e->path, e->data_file, d);
}

bool export_mlir(const Export *e, Diag *d) {
    Text text = {0};
    if (str_equal(graph_language(e->graph), "stablehlo") ||
        (e->target && str_equal(e->target->kind->language, "stablehlo")))
        return write_by_adapter(e, "stablehlo", d);
    if (str_equal(graph_language(e->graph), "mlir"))
        return write_if_printed(
            e, mlir_print_original(&text, e->graph, MLIR_TO_KEEP, &(MlirEdit){0}, d), &text, d);
    Lowering *portable = portable_begin(e->graph, NULL, d);
    bool ok = portable && mlir_print(&text, portable->graph, MLIR_TO_KEEP, d);
    lowering_free(portable);
    return write_if_printed(e, ok, &text, d);
}

bool export_by_adapter(const Export *e, Diag *d) {
    return write_by_adapter(e, format_of(e->path)->adapter, d);
}

bool export_tg(const Export *e, Diag *d) {
    return tg_save(e->graph, e->path, e->data_file, d);
}

const char *export_graph_suffix(const char *path) {
    return format_of(path)->holds_graph ? format_of(path)->suffix : NULL;
}

bool export_save(Host *host, Graph *graph, const char *path, Text *data_file, Diag *d) {
    const Format *format = format_of(export_graph_suffix(path) ? path : "");
    return format->write(&(Export){host, graph, NULL, path, data_file}, d);
}

bool export_graph(Host *host, Graph *graph, const Target *target, const char *path, Text *data_file,
                  Diag *d) {
    const Format *format = format_of(path);
    if (graph->path && file_same(graph->path, path) && !str_ends_with(path, ".tg"))
        return diag_fail(d, "%s is the input, which is never overwritten; choose another name",
                         path);
    if (!format->write)
        return diag_fail(d, "tgdb reads %s files, but cannot write them", format->suffix);
    return format->write(&(Export){host, graph, target, path, data_file}, d);
}
