/* json.h: verdicts and tensors as JSON, which --json prints and Lua receives as tables. The caller
 * owns each result. */
#pragma once
#include "base/json.h"
#include "judge/diff.h"
#include "judge/stats.h"

json_t *tensor_as_json(const char *name, const Tensor *tensor);
json_t *finding_as_json(const Finding *finding);
json_t *heat_as_json(const Heat *heat);
json_t *stats_as_json(const Stats *stats);
json_t *diff_as_json(const Diff *diff);
void json_add_crash(json_t *json, const Crash *crash);
