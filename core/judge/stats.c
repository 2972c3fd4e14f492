#include "judge/stats.h"

#include <math.h>

double tensor_real_at(const Tensor *tensor, int64_t place) {
    Number number = tensor_get(tensor, place);
    return number.kind == KIND_COMPLEX ? hypot(number.re, number.im) : number.re;
}

/* Halved, since the whole range of f64 would overflow. */
static double half_range(const Stats *stats) {
    return stats->max / 2 - stats->min / 2;
}

double stats_edge(const Stats *stats, int bin) {
    double share = (double)bin / stats->bin_count;
    return stats->min * (1 - share) + stats->max * share;
}

static void fill_bins(const Tensor *tensor, Stats *stats) {
    double range = half_range(stats), squares = 0;
    bool has_few_values = dtype_is_integral(tensor->dtype) && 2 * range < MOST_BINS;
    stats->bin_count = range == 0 ? 1 : has_few_values ? (int)(2 * range) + 1 : MOST_BINS;
    for (int64_t i = 0; i < tensor->count; i++) {
        double real = tensor_real_at(tensor, i);
        if (!isfinite(real))
            continue;
        int bin = range == 0 ? 0 : (int)((real / 2 - stats->min / 2) / range * stats->bin_count);
        stats->bins[bin < stats->bin_count ? bin : stats->bin_count - 1]++;
        squares += range == 0 ? 0 : pow((real / 2 - stats->mean / 2) / range, 2);
    }
    stats->deviation = 2 * sqrt(squares / (double)stats->finite) * range;
}

Stats stats_of(const Tensor *tensor) {
    Stats stats = {tensor->count, .min = INFINITY, .max = -INFINITY};
    for (int64_t i = 0; i < tensor->count; i++) {
        double real = tensor_real_at(tensor, i);
        stats.nan += isnan(real) != 0;
        stats.infinite += isinf(real) != 0;
        stats.zeros += real == 0;
        if (isfinite(real)) {
            double seen = (double)++stats.finite;
            stats.min = fmin(stats.min, real);
            stats.max = fmax(stats.max, real);
            stats.mean += real / seen - stats.mean / seen;
        }
    }
    if (stats.finite)
        fill_bins(tensor, &stats);
    return stats;
}
