#include "step/search.h"

#include <stdlib.h>

/* Prefixes that cannot be run mostly lie together, so the search closes in on such a stretch from
 * both sides, and looks inside it only this often. */
enum { MOST_LOOKS_INSIDE = 6 };

typedef struct Gap {
    int low, high; /* tried, with none tried between */
} Gap;

static Gap widest_gap(Bracket known, const bool *is_skipped, bool may_look_inside) {
    Gap widest = {0}, gap = {known.passing};
    for (gap.high = gap.low + 1; gap.high <= known.failing; gap.high++) {
        if (gap.high < known.failing && !is_skipped[gap.high])
            continue;
        bool is_at_an_end = gap.low == known.passing || gap.high == known.failing;
        if ((is_at_an_end || may_look_inside) && gap.high - gap.low > widest.high - widest.low)
            widest = gap;
        gap.low = gap.high;
    }
    return widest;
}

Bracket search_prefixes(Bracket known, TryPrefix *try_prefix, void *context, Diag *d) {
    bool *is_skipped = mem_alloc((size_t)known.failing + 1);
    for (int looks = 0; !d->failure;) {
        Gap gap = widest_gap(known, is_skipped, false);
        if (gap.high - gap.low < 2 && looks++ < MOST_LOOKS_INSIDE)
            gap = widest_gap(known, is_skipped, true);
        if (gap.high - gap.low < 2)
            break;
        int middle = gap.low + (gap.high - gap.low) / 2;
        Trial trial = try_prefix(middle, context, d);
        is_skipped[middle] = trial == TRIAL_CANNOT_RUN;
        if (trial != TRIAL_CANNOT_RUN)
            *(trial == TRIAL_FAILS ? &known.failing : &known.passing) = middle;
    }
    free(is_skipped);
    return known;
}
