/* json.h: runs, lowerings and bisections as JSON, in the manner of judge/json.h. */
#pragma once
#include "judge/json.h"
#include "lower/program.h"
#include "step/bisect.h"
#include "step/inspect.h"
#include "step/stepper.h"

json_t *outcome_as_json(const Graph *graph, const Outcome *outcome);
json_t *bisection_as_json(const Ruling *ruling, const Bisection *bisection);
/* What `lower` shows: the program after the pass `last`, or by default the generated code. The
 * details are its kernels, rewrites and guards, which take as much memory again. NULL on failure.
 */
json_t *lower_as_json(Host *host, const Target *target, Graph *graph, const char *last,
                      bool with_details, Diag *d);
json_t *ops_as_json(const char *name); /* NULL: all of them */
json_t *rewrite_as_json(const Stepper *stepper, int number);
json_t *kernels_as_json(const Stages *stages);
