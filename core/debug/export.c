#include "debug/export.h"

#include "debug/compare.h"
#include "debug/standalone.h"
#include "format/dot.h"
#include "format/repro.h"
#include "format/tg.h"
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

static bool write_python(const Graph *graph, const Target *target, const char *path,
                         const Run *truth, Results *results, Text *data_file, Diag *d) {
    Tolerance *tolerances = ARENA_NEW(&results->arena, Tolerance, graph->values.count);
    VEC_EACH(result, *results)
        tolerances[result->value->id] =
            summarise(run_result(truth, result), result->tolerance, &results->arena);
    return repro_write(graph, path, str_ends_with(target->name, "cuda") ? "cuda" : "cpu",
                       tolerances, data_file, d);
}

static bool write_kernels(Host *host, Graph *graph, const char *path, const Run *truth,
                          const Results *results, Diag *d) {
    Target target;
    Text text = {0};
    bool ok = target_find(str_ends_with(path, ".cu") ? "cuda" : "cpu", &target, d) &&
              standalone_print(&text, host, graph, &target, truth, results, d) &&
              file_write(path, text.chars, text.length, d);
    text_free(&text);
    return ok;
}

static bool write_dot(const Graph *graph, const char *path, Diag *d) {
    Text text = {0};
    dot_print(&text, graph);
    bool ok = file_write(path, text.chars, text.length, d);
    text_free(&text);
    return ok;
}

bool export_is_program(const char *path) {
    return str_ends_with(path, ".py") || str_ends_with(path, ".c") || str_ends_with(path, ".cu");
}

bool export_graph(Host *host, Graph *graph, const Target *target, const char *path, Text *data_file,
                  Diag *d) {
    if (graph->path && file_same(graph->path, path) && !str_ends_with(path, ".tg"))
        return diag_fail(d, "%s is the input, which is never overwritten; choose another name",
                         path);
    if (str_ends_with(path, ".dot"))
        return write_dot(graph, path, d);
    if (!export_is_program(path))
        return tg_save(graph, path, data_file, d);
    Run truth;
    Results results = {0};
    bool ok =
        reference_run(graph, &(Request){0}, &(RefOptions){.opaque = &host->opaque}, &truth, d) &&
        spread_of_results(host, graph, NULL, &results, d) &&
        (str_ends_with(path, ".py")
             ? write_python(graph, target, path, &truth, &results, data_file, d)
             : write_kernels(host, graph, path, &truth, &results, d));
    results_free(&results);
    run_free(&truth);
    return ok;
}
