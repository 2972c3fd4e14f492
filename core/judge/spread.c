#include "judge/spread.h"

#include "judge/compare.h"
#include <math.h>
#include <stdlib.h>

/* With these, the worst correct element of a small transformer lies at about 4.5 deviations. */
enum { PERTURBED_RUNS = 4, DEVIATIONS = 8, NEIGHBOURS = 32 };

/* A worst-case bound below this share of the values is tight enough to stand alone. */
static const double informative = 0x1p-10;

typedef struct Reader {
    Host *host;
    const Graph *graph;
    Value *const *values;
    int count;
    bool are_final;
    const Recording *run;
    Arena arena;
} Reader;

static bool read_if_due(const Reader *r, Ref *ref, const Node *node, Tensor **tensors,
                        Tensor **bounds, Diag *d) {
    for (int i = 0; i < r->count; i++)
        if ((r->are_final ? NULL : r->values[i]->node) == node &&
            (!(tensors[i] = ref_read(ref, r->values[i], d)) ||
             (bounds && !(bounds[i] = ref_read_bounds(ref, r->values[i], d)))))
            return false;
    return true;
}

static bool read_all(Reader *r, uint64_t seed, Tensor **tensors, Tensor **bounds, Diag *d) {
    bool *wanted = ARENA_NEW(&r->arena, bool, r->graph->values.count);
    for (int i = 0; i < r->count; i++)
        wanted[r->values[i]->id] = true;
    RefOptions options = options_to_judge(r->host, r->run);
    options.wanted = wanted;
    options.skips_outputs = !r->are_final;
    options.may_skip_half_rounding = true;
    options.perturbation_seed = seed;
    options.perturbation = 1;
    Ref *ref = ref_begin(r->graph, &options);
    const Node *node;
    while (ref_step(ref, &node, d) && read_if_due(r, ref, node, tensors, bounds, d))
        continue;
    bool ok = !d->failure && read_if_due(r, ref, NULL, tensors, bounds, d);
    ref_end(ref);
    return ok;
}

typedef struct Element {
    double magnitude, squares;
    int64_t index;
} Element;

static int by_magnitude(const void *a, const void *b) {
    double first = ((const Element *)a)->magnitude, second = ((const Element *)b)->magnitude;
    return (first > second) - (first < second);
}

static void list_elements(const Tensor *centre, Element *elements) {
    for (int64_t i = 0; i < centre->count; i++) {
        double magnitude = number_magnitude(tensor_get(centre, i));
        elements[i] = (Element){isfinite(magnitude) ? magnitude : 0, 0, i};
    }
}

static bool is_loose(double bound, const Element *element, double scale) {
    return bound > informative * (element->magnitude + scale);
}

/* A few runs say little of one element, so it also borrows from others of its magnitude. */
static void tighten(Tensor *bounds, DType dtype, Element *elements, double scale) {
    int64_t count = bounds->count;
    double *limits = (double *)bounds->bytes;
    qsort(elements, (size_t)count, sizeof *elements, by_magnitude);
    for (int64_t i = 0; i < count; i++) {
        int64_t first = i < NEIGHBOURS / 2 ? 0 : i - NEIGHBOURS / 2, end = first;
        double shared = 0;
        for (; end < count && end <= first + NEIGHBOURS; end++)
            shared += isfinite(elements[end].squares) ? elements[end].squares : 0;
        double variance =
            fmax(elements[i].squares, shared / (double)(end - first)) / PERTURBED_RUNS;
        double *limit = &limits[elements[i].index];
        if (!dtype_is_integral(dtype) && is_loose(*limit, &elements[i], scale))
            *limit =
                fmin(*limit, DEVIATIONS * sqrt(variance) + ulp_of(dtype, elements[i].magnitude));
    }
}

static bool add_deviations(Reader *r, uint64_t seed, Tensor *const *centres, Element **elements,
                           Diag *d) {
    Tensor **moved = ARENA_NEW(&r->arena, Tensor *, r->count);
    bool ok = read_all(r, seed, moved, NULL, d);
    for (int k = 0; k < r->count; k++) {
        for (int64_t i = 0; ok && i < centres[k]->count; i++) {
            double apart = number_distance(tensor_get(moved[k], i), tensor_get(centres[k], i),
                                           centres[k]->dtype);
            elements[k][i].squares += apart * apart;
        }
        tensor_release(moved[k]);
    }
    return ok;
}

static bool find_tolerances(Reader r, Tensor **tolerances, Diag *d) {
    int count = r.count;
    Tensor **centres = ARENA_NEW(&r.arena, Tensor *, count);
    Element **elements = ARENA_NEW(&r.arena, Element *, count);
    double *scales = ARENA_NEW(&r.arena, double, count);
    bool ok = read_all(&r, 0, centres, tolerances, d), has_loose = false;
    for (int k = 0; ok && k < count; k++) {
        elements[k] = ARENA_NEW(&r.arena, Element, centres[k]->count);
        list_elements(centres[k], elements[k]);
        Measure own = {0};
        ok = measure_tensors(centres[k], centres[k], NULL, &own, d);
        scales[k] = own.typical;
        for (int64_t i = 0; i < centres[k]->count; i++)
            has_loose |= is_loose(((double *)tolerances[k]->bytes)[i], &elements[k][i], scales[k]);
    }
    for (uint64_t seed = 1; ok && has_loose && seed <= PERTURBED_RUNS; seed++)
        ok = add_deviations(&r, seed, centres, elements, d);
    for (int k = 0; k < count; k++) {
        if (ok && has_loose)
            tighten(tolerances[k], centres[k]->dtype, elements[k], scales[k]);
        tensor_release(centres[k]);
    }
    arena_release(&r.arena);
    return ok;
}

bool spread_tolerance(Host *host, const Graph *graph, Value *value, bool is_final,
                      Tensor **tolerance, Diag *d) {
    return find_tolerances((Reader){host, graph, &value, 1, is_final}, tolerance, d);
}

bool spread_of_results(Host *host, const Graph *graph, const Recording *run, Results *results,
                       Diag *d) {
    Arena *arena = &results->arena;
    const bool *is_mutated = graph_mutated_inputs(graph, arena);
    for (int i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i])
            VEC_PUSH(arena, *results, (Result){graph->outputs.items[i], AS_OUTPUT, i});
    VEC_EACH(value, graph->values)
        if (is_mutated[(*value)->id])
            VEC_PUSH(arena, *results, (Result){*value, AS_FINAL_CONTENTS});
    Value **values = ARENA_NEW(arena, Value *, results->count);
    Tensor **tolerances = ARENA_NEW(arena, Tensor *, results->count);
    for (int i = 0; i < results->count; i++)
        values[i] = results->items[i].value;
    bool ok =
        find_tolerances((Reader){host, graph, values, results->count, true, run}, tolerances, d);
    for (int i = 0; i < results->count; i++)
        results->items[i].tolerance = tolerances[i];
    return ok;
}

const Tensor *recording_result(const Recording *run, const Result *result) {
    return result->moment == AS_OUTPUT ? run->outputs[result->place]
                                       : run->finals[result->value->id];
}

void results_free(Results *results) {
    VEC_EACH(result, *results)
        tensor_release(result->tolerance);
    arena_release(&results->arena);
}
