/* stats.h: a tensor's range and distribution. A complex number counts with its magnitude. */
#pragma once
#include "tensor/tensor.h"

enum { MOST_BINS = 12 };

typedef struct Stats {
    int64_t count, finite, nan, infinite, zeros;
    double min, max, mean, deviation; /* of the finite ones */
    int bin_count;                    /* equally wide, from min to max */
    int64_t bins[MOST_BINS];
} Stats;

double tensor_real_at(const Tensor *tensor, int64_t place);
Stats stats_of(const Tensor *tensor);
double stats_edge(const Stats *stats, int bin); /* where it starts */
