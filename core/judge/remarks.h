/* remarks.h: what a diff says besides its verdict. */
#pragma once
#include "judge/diff.h"

bool recording_has_nonfinite(const Recording *run); /* among its outputs */
/* If a result of `run` holds a NaN, finds the first value behind it that does; else the same for
 * an infinity. */
bool remark_on_nonfinite(Host *host, const Recording *run, const Recording *truth, Diff *diff,
                         Diag *d);
/* Runs the target `repeats` more times, unless it has done that by itself. */
bool remark_on_variation(Host *host, Graph *graph, const Assessment *a, int repeats, Diff *diff,
                         Diag *d);
