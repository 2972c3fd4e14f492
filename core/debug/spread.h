/* spread.h: tolerances for results that come with no values from inside the graph.
 *
 * Worst-case bounds carried through a deep graph grow until they accept anything. Where they have,
 * this falls back on how far the reference itself moves when each op is perturbed by a typical
 * error. */
#pragma once
#include "debug/judge.h"

/* `values` are read just after their lines, or at the end with `are_final`. Each tolerance is a new
 * f64 tensor of the value's shape. */
bool spread_tolerances(Host *host, const Graph *graph, Value *const *values, int count,
                       bool are_final, Tensor **tolerances, Diag *d);

/* An output, or an input storage that is written to. */
typedef struct Result {
    Value *value;
    Moment moment;
    int place; /* among the outputs */
    Tensor *tolerance;
} Result;

typedef struct Results {
    Arena arena;
    Result *items;
    int count, capacity;
} Results;

/* Every result of the graph, into a zeroed list. */
bool spread_of_results(Host *host, const Graph *graph, Results *results, Diag *d);
const Tensor *run_result(const Run *run, const Result *result);
void results_free(Results *results);
