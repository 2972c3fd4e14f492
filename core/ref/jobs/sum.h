/* sum.h: the bound of a sum, for the orders that kernels use: serial, in lanes, in blocks, as
 * trees.
 *
 * Each addition is off by at most u times its partial sum. For n unrelated terms those errors add
 * up like a random walk, to a few times the root of n. They add up to n only where the terms are
 * alike, so that all round the same way. docs/verdicts.md has the formula. */
#pragma once
#include "ref/jobs/bound.h"

enum { SHORT_SUM = 16 }; /* up to this count the worst case is used */

/* What the bound needs to know of the terms. */
typedef struct Terms {
    double count; /* of those that are not exactly zero */
    double total;
    double magnitude, carried; /* the sums of their absolute values, and of their bounds */
    double peak;               /* the largest partial sum in any likely order */
    double likeness;           /* the share of them that round the same way */
    double added;              /* an error besides, such as that of TF32's operands */
} Terms;

/* The largest partial sum that is `seen` in the terms' own order, widened to other orders. Those
 * may gather a share `mixing` of the magnitude on one side. */
IN_LOOPS double likely_peak(const Terms *terms, double seen, double mixing) {
    double of_chance = 1.5 / sqrt(larger(terms->count, 1));
    return smaller((terms->magnitude + fabs(terms->total)) / 2,
                   seen + terms->magnitude * larger(mixing, of_chance));
}

/* The error that `count` additions may make, in units of u. */
IN_LOOPS double summing_error(const Terms *terms) {
    double n = terms->count, share = smaller(3.5 / sqrt(larger(n, 1)) + terms->likeness, 1);
    double likely = n > SHORT_SUM ? 3 * terms->magnitude + n * terms->peak * share : INFINITY;
    return smaller(likely, n * terms->magnitude);
}

/* How a term rounds depends on where it lies within an ulp of the partial sum: its phase. The ulp
 * is not known, so three sizes are tried, none a power of two. Each has two triangle waves, a
 * quarter apart, whose magnitudes add up to 1. Over unrelated terms they cancel. */
enum { WAVES = 6 };

/* `size` is a term's magnitude in units of u times the peak. A term below 1 is simply lost. */
IN_LOOPS double wave_of(int wave, double size) {
    double turns = size * (wave < 2 ? 0.649 : wave < 4 ? 1.613 : 4.425) + (wave % 2 ? 0.25 : 0);
    return smaller(size, 1) * (4 * fabs(turns - nearbyint(turns)) - 1);
}

/* From the sum over all waves of the magnitude of each wave's total. */
IN_LOOPS double likeness_of(double waves, double count) {
    double likeness = 4 * waves / (WAVES * larger(count, 1));
    return likeness < 1 ? likeness : 1;
}

/* What the sum adds to the bounds of its terms. `unit` is one rounding's relative error. */
IN_LOOPS double sum_error(double unit, DType dtype, const Terms *terms) {
    double own = summing_error(terms) + terms->count * (smallest_normal(dtype) + terms->carried);
    return larger(unit * own + terms->added, SIGN_OPEN);
}

Estimate estimate_sum(ErrorModel *model, DType dtype, const Terms *terms);
/* The same, but small whole numbers add up exactly, and so does a single term. */
Estimate estimate_plain_sum(ErrorModel *model, DType dtype, const Terms *terms, bool has_fraction);

/* Adds x to a total, and what that loses to `lost`. */
IN_LOOPS void add_exactly(double *total, double *lost, double x) {
    double sum = *total + x, taken = sum - *total;
    *lost += (*total - (sum - taken)) + (x - taken);
    *total = sum;
}

IN_LOOPS double with_lost(double total, double lost) {
    return is_finite(lost) ? total + lost : total;
}

/* Combines elements as they come, for a result that may be computed in any order. */
typedef struct Fold {
    Prim combiner; /* P_COPY: any one of them may win */
    DType dtype;
    int64_t count;
    Estimate running;
    Terms terms;
    double lost;
    bool has_fraction;
    /* The waves start again whenever the ulp of the peak has doubled. Terms that are lost whole go
     * straight to the earlier ones. */
    double scale, earlier_waves;
    float waves[WAVES];
} Fold;

Fold fold_start(Prim combiner, DType dtype);
void fold_add(ErrorModel *model, Fold *fold, Estimate x);
Estimate fold_result(ErrorModel *model, const Fold *fold);
