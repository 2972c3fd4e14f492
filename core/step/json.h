/* json.h: runs, lowerings and bisections as JSON, in the manner of judge/json.h. */
#pragma once
#include "judge/json.h"
#include "lower/program.h"
#include "step/bisect.h"
#include "step/inspect.h"
#include "step/stepper.h"

json_t *outcome_as_json(const Graph *graph, const Outcome *outcome);
json_t *bisection_as_json(const Ruling *ruling, const Bisection *bisection);
json_t *lowering_as_json(const Lowering *lowering);
json_t *ops_as_json(const char *name); /* NULL: all of them */
json_t *rewrite_as_json(const Stepper *stepper, int number);
json_t *kernels_as_json(const Stepper *stepper);
