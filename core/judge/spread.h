/* spread.h: tolerances for results that come with no values from inside the graph.
 *
 * Worst-case bounds carried through a deep graph grow until they accept anything. Where they have,
 * this falls back on how far the reference itself moves when each op is perturbed by a typical
 * error. */
#pragma once
#include "judge/bounds.h"

/* What the reference gives for one value, and how far a right result may lie from that. */
typedef struct ValueSpread {
    Tensor *centre, *bounds;
    double typical;     /* the magnitude of its elements */
    double *deviations; /* by element. NULL for integers, and where all bounds are tight */
} ValueSpread;

/* Fills one for each output, of which none may be NULL. They need spread_free even on failure. */
bool spread_of_outputs(Host *host, const Recording *run, ValueSpread *spreads, Diag *d);
bool spread_is_loose(const ValueSpread *s,
                     int64_t index); /* is its bound too wide to stand alone? */
double spread_limit(const ValueSpread *s, int64_t index); /* needs the deviations */
/* Errors that are each excusable may be too large all together. Then this limit holds instead. */
double spread_broad_limit(const ValueSpread *s, int64_t index);
/* Are they so? `inexact_count` says whether one of the tensors has errors of its own, or both. */
bool spread_is_broadly_exceeded(const ValueSpread *s, const Tensor *a, const Tensor *b,
                                int inexact_count);
/* Where rounding moves many elements grossly, a few runs do not show all that it can do. */
bool spread_is_steady(const ValueSpread *s);
void spread_free(ValueSpread *s);

/* `value` is read just after its line, or at the end with `is_final`. The tolerance is a new f64
 * tensor of its shape. */
bool spread_tolerance(Host *host, const Graph *graph, Value *value, bool is_final,
                      Tensor **tolerance, Diag *d);
/* The same for how far two results of it may lie apart, which both have errors. */
bool spread_tolerance_between(Host *host, const Graph *graph, Value *value, bool is_final,
                              const Tensor *a, const Tensor *b, Tensor **tolerance, Diag *d);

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

/* Every result of the graph, into a zeroed list. The draws and the arithmetic are those of `run`,
 * if that is given. */
bool spread_of_results(Host *host, const Graph *graph, const Recording *run, Results *results,
                       Diag *d);
const Tensor *recording_result(const Recording *run, const Result *result);
void results_free(Results *results);
