#include "judge/spread.h"

#include "judge/compare.h"
#include "ref/jobs/bound.h"
#include <math.h>
#include <stdlib.h>

/* With these, the worst correct element of a small transformer lies at about 4.5 deviations. */
enum { PERTURBED_RUNS = 4, DEVIATIONS = 8, NEIGHBOURS = 32, FEWEST_FOR_STATISTICS = 32 };

/* Right results have a root mean square of about one deviation, or less. */
static const double most_on_average = 3;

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

bool spread_is_loose(const ValueSpread *s, int64_t index) {
    double magnitude = number_magnitude(tensor_get(s->centre, index));
    return ((const double *)s->bounds->bytes)[index] >
           informative * ((isfinite(magnitude) ? magnitude : 0) + s->typical);
}

double spread_limit(const ValueSpread *s, int64_t index) {
    double magnitude = number_magnitude(tensor_get(s->centre, index));
    return DEVIATIONS * s->deviations[index] +
           ulp_of(s->centre->dtype, isfinite(magnitude) ? magnitude : 0);
}

double spread_broad_limit(const ValueSpread *s, int64_t index) {
    double magnitude = number_magnitude(tensor_get(s->centre, index));
    return most_on_average * (s->deviations[index] + ulp_of(s->centre->dtype, magnitude) / 4);
}

bool spread_is_broadly_exceeded(const ValueSpread *s, const Tensor *a, const Tensor *b,
                                int inexact_count) {
    const double cap = 2; /* so that no few elements can cause it */
    double squares = 0, count = 0;
    for (int64_t i = 0; s->deviations && i < a->count; i++) {
        double limit = inexact_count * spread_broad_limit(s, i);
        if (!spread_is_loose(s, i) || !isfinite(limit))
            continue;
        double apart = number_distance(tensor_get(a, i), tensor_get(b, i), a->dtype);
        squares += pow(fmin(apart / limit, cap), 2);
        count++;
    }
    return count >= FEWEST_FOR_STATISTICS && squares > count;
}

bool spread_is_steady(const ValueSpread *s) {
    const double most_unsteady = 1.0 / 32;
    double unsteady = 0;
    for (int64_t i = 0; s->deviations && i < s->centre->count; i++) {
        double size = number_magnitude(tensor_get(s->centre, i)) + s->typical;
        unsteady += !(s->deviations[i] <= GROSS_SHARE / 4 * size) && isfinite(size);
    }
    return s->deviations && unsteady <= most_unsteady * (double)s->centre->count;
}

/* A few runs say little of one element, so it also borrows from others of its magnitude. */
static void pool_deviations(Element *elements, int64_t count, double *deviations) {
    qsort(elements, (size_t)count, sizeof *elements, by_magnitude);
    for (int64_t i = 0; i < count; i++) {
        int64_t first = i < NEIGHBOURS / 2 ? 0 : i - NEIGHBOURS / 2, end = first;
        double shared = 0;
        for (; end < count && end <= first + NEIGHBOURS; end++)
            shared += isfinite(elements[end].squares) ? elements[end].squares : 0;
        deviations[elements[i].index] =
            sqrt(fmax(elements[i].squares, shared / (double)(end - first)) / PERTURBED_RUNS);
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

void spread_free(ValueSpread *s) {
    tensor_release(s->centre);
    tensor_release(s->bounds);
    free(s->deviations);
}

static bool find_spreads(Reader r, ValueSpread *spreads, Diag *d) {
    Tensor **centres = ARENA_NEW(&r.arena, Tensor *, r.count);
    Tensor **bounds = ARENA_NEW(&r.arena, Tensor *, r.count);
    Element **elements = ARENA_NEW(&r.arena, Element *, r.count);
    bool ok = read_all(&r, 0, centres, bounds, d), has_loose = false;
    for (int k = 0; k < r.count; k++) {
        Measure own = {0};
        ok = ok && measure_tensors(centres[k], centres[k], NULL, &own, d);
        spreads[k] = (ValueSpread){centres[k], bounds[k], own.typical};
        for (int64_t i = 0; ok && !has_loose && i < centres[k]->count; i++)
            has_loose = spread_is_loose(&spreads[k], i);
    }
    for (int k = 0; ok && has_loose && k < r.count; k++) {
        elements[k] = ARENA_NEW(&r.arena, Element, centres[k]->count);
        list_elements(centres[k], elements[k]);
    }
    for (uint64_t seed = 1; ok && has_loose && seed <= PERTURBED_RUNS; seed++)
        ok = add_deviations(&r, seed, centres, elements, d);
    for (int k = 0; ok && has_loose && k < r.count; k++) {
        if (dtype_is_integral(centres[k]->dtype))
            continue;
        spreads[k].deviations = mem_alloc((size_t)centres[k]->count * sizeof(double));
        pool_deviations(elements[k], centres[k]->count, spreads[k].deviations);
    }
    arena_release(&r.arena);
    return ok;
}

/* Takes over the spread. */
static Tensor *as_tolerance(ValueSpread *s, double limit_at(const ValueSpread *, int64_t)) {
    for (int64_t i = 0; s->deviations && i < s->bounds->count; i++) {
        double *limit = (double *)s->bounds->bytes + i;
        *limit = spread_is_loose(s, i) ? fmin(*limit, limit_at(s, i)) : *limit;
    }
    Tensor *tolerance = s->bounds;
    s->bounds = NULL;
    spread_free(s);
    return tolerance;
}

static bool find_tolerances(Reader r, Tensor **tolerances, Diag *d) {
    ValueSpread *spreads = mem_alloc((size_t)r.count * sizeof *spreads);
    bool ok = find_spreads(r, spreads, d);
    for (int k = 0; k < r.count; k++)
        tolerances[k] = as_tolerance(&spreads[k], spread_limit);
    free(spreads);
    return ok;
}

bool spread_of_outputs(Host *host, const Recording *run, ValueSpread *spreads, Diag *d) {
    const Graph *graph = run->graph;
    return find_spreads(
        (Reader){host, graph, graph->outputs.items, graph->outputs.count, true, run}, spreads, d);
}

bool spread_tolerance(Host *host, const Graph *graph, Value *value, bool is_final,
                      Tensor **tolerance, Diag *d) {
    return find_tolerances((Reader){host, graph, &value, 1, is_final}, tolerance, d);
}

bool spread_tolerance_between(Host *host, const Graph *graph, Value *value, bool is_final,
                              const Tensor *a, const Tensor *b, Tensor **tolerance, Diag *d) {
    ValueSpread s = {0};
    bool ok = find_spreads((Reader){host, graph, &value, 1, is_final}, &s, d);
    bool is_apart = ok && a->count == s.centre->count && b->count == a->count &&
                    spread_is_steady(&s) && spread_is_broadly_exceeded(&s, a, b, 2);
    *tolerance = as_tolerance(&s, is_apart ? spread_broad_limit : spread_limit);
    for (int64_t i = 0; ok && i < (*tolerance)->count; i++)
        ((double *)(*tolerance)->bytes)[i] *= 2;
    return ok;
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
