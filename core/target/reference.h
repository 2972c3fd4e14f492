/* reference.h: the reference as a target, and as the interpreter of graph stages. */
#pragma once
#include "target/target.h"

extern const TargetKind reference_target;

/* Does the request ask for this source value? Views hold nothing of their own to capture. */
bool request_shows(const Request *request, const Value *value);

/* Evaluates `graph`, in which `of_source` finds the values of `source`. */
bool evaluate_into_run(const Graph *source, const Graph *graph, Value *const *of_source,
                       const Request *request, const RefOptions *options, Recording *run, Diag *d);
bool reference_run(const Graph *graph, const Request *request, const RefOptions *options,
                   Recording *run, Diag *d);
