/* report.h: results as JSON, which --json prints and Lua receives as tables. The caller owns them.
 */
#pragma once
#include "debug/bisect.h"
#include "debug/inspect.h"
#include "debug/stats.h"
#include "debug/stepper.h"
#include "lower/program.h"
#include <jansson.h>

json_t *report_text(const char *text); /* null for NULL; bytes that are not UTF-8 become '?' */
json_t *report_tensor(const char *name, const Tensor *tensor);
json_t *report_outcome(const Graph *graph, const Outcome *outcome);
json_t *report_diff(const Diff *diff);
json_t *report_bisection(const Bisection *bisection);
json_t *report_lowering(const Lowering *lowering);
json_t *report_ops(const char *name); /* NULL: all of them */
json_t *report_finding(const Finding *finding);
json_t *report_heat(const Heat *heat);
json_t *report_stats(const Stats *stats);
json_t *report_rewrite(const Stepper *stepper, int number);
json_t *report_kernels(const Stepper *stepper);
