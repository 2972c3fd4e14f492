/* standalone.h: a graph's kernels as a C or CUDA program that needs nothing of tgdb. It holds the
 * inputs and the reference's results, and exits 1 if the kernels give others. */
#pragma once
#include "judge/spread.h"

bool standalone_print(Text *out, Host *host, Graph *graph, const Target *target,
                      const Recording *truth, const Results *results, Diag *d);
