/* summary.h: the few numbers that `tgdb record` keeps of a tensor. The recorded program loads this
 * as a library of its own. scripts/python/tgdb/torch/record/summaries.py explains it. */
#pragma once
#include <stdint.h>

enum { SUMMARY_BLOCK = 512, SUMMARY_PROJECTIONS = 4 };

typedef struct Summary {
    uint64_t hash;
    double specials, squares, sum, projections[SUMMARY_PROJECTIONS];
} Summary;

/* Of floats or doubles, as `size` says. `signs` has a block for each projection, and `weights` has
 * two blocks. */
void tensor_summarise(const void *elements, int64_t count, int64_t size, const double *signs,
                      const int32_t *weights, Summary *summary);
