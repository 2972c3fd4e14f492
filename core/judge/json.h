/* json.h: verdicts and tensors as JSON, which --json prints and Lua receives as tables. The caller
 * owns each result. */
#pragma once
#include "base/json.h"
#include "judge/stats.h"
#include "judge/verdict.h"

json_t *tensor_as_json(const char *name, const Tensor *tensor);
json_t *finding_as_json(const Finding *finding);
json_t *heat_as_json(const Heat *heat);
json_t *stats_as_json(const Stats *stats);
json_t *diff_as_json(const Diff *diff);
/* The worst case's diff, with the verdict on the whole; and of several cases, each as `graphs`. */
json_t *ruling_as_json(const Ruling *ruling);
void json_add_ruling(
    json_t *json, const Ruling *ruling); /* the verdict, where it was found, and what was checked */
void json_add_crash(json_t *json, const Crash *crash);
