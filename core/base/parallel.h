/* parallel.h: one job for each of many numbers, on several threads. None outlives the call, so the
 * process may fork afterwards. */
#pragma once
#include <stdint.h>

typedef void ParallelJob(int64_t number, void *context);

/* With `threads` 0, there is one for each core. */
void parallel_for(int64_t count, int threads, ParallelJob *job, void *context);
