#include "ref/jobs/tile.h"

#define PRODUCT_MIXING (1.0 / 16) /* the peak is only looked at four times */

JOB_FUNCTION void pack_item(const Pack *job, int64_t item) {
    int64_t end = end_of(item, job->span, job->count);
    for (int64_t start = item * job->span; start < end; start += BLOCK) {
        Share share = share_of(start, end);
        Block block;
        view_load(&job->space, &job->view, 0, MAKE(Share){job->first + share.first, share.count},
                  &block);
        double *values = job->values + share.first, *magnitudes = job->magnitudes,
               *bounds = job->bounds;
        EACH_OWN(i, share)
            values[i] = block.values[i].real;
        if (magnitudes)
            EACH_OWN(i, share) {
                double size = fabs(block.values[i].real);
                magnitudes[share.first + i] = size <= DBL_MAX ? size : 0;
            }
        if (bounds)
            EACH_OWN(i, share)
                bounds[share.first + i] = block.bounds[i];
    }
}

IN_LOOPS int64_t tile_count(const Tile *tile) {
    return tile->batch * tile->rows * tile->columns;
}

JOB_FUNCTION void peak_item(const Tile *job, int64_t item) {
    int64_t end = end_of(item, job->span, tile_count(job));
    const double *totals = job->totals;
    double *peaks = job->peaks;
    for (int64_t i = item * job->span + team_member(); i < end; i += TEAM)
        peaks[i] = larger(fabs(totals[i]), job->has_peaks ? peaks[i] : 0);
}

/* Some neighbouring sums in one row of a tile. Where the tile lacks an array, they have another. */
typedef struct Stretch {
    const double *totals, *magnitudes, *carried, *peaks;
    double carries; /* 0 if there is no `carried` */
    Line row;
    const Line *columns;
    ProductModel product;
} Stretch;

/* Hopper's tensor cores align the terms of 8-bit floats with their running total, and cut each
 * after 14 bits, towards zero. So the errors add up as far as the terms' signs agree. `seen` is the
 * largest partial sum, and `spread` the root of the sum of the terms' squares. */
IN_LOOPS double short_sum_error(double run, const Terms *t, double seen, double spread) {
    double n = t->count, share = smaller(run / n, 1), total = seen * share + spread * sqrt(share);
    return 0x1p-13 * total *
           (0.75 * sqrt(n) + n * (smaller(seen / t->magnitude, 1) / 2 + 1.0 / 48));
}

/* Terms are alike only if both factors are. The root of the sum of their squares is at most the
 * product of the factors' 4-norms. */
IN_LOOPS Terms terms_of(const Stretch *s, int i) {
    const Line *a = &s->row, *b = &s->columns[i];
    Terms t = {smaller(a->count, b->count) + 1, s->totals[i], s->magnitudes[i]};
    double size = fabs(t.total), seen = larger(s->peaks[i], size), carried = s->carried[i];
    double spread = smaller(a->fourth_norm * b->fourth_norm, t.magnitude);
    double repeated = larger(a->likeness, b->likeness) * t.magnitude / 2;
    t.carried = s->carries > 0 ? carried : 0;
    t.peak = likely_peak(&t, seen, PRODUCT_MIXING);
    t.likeness = smaller(a->likeness, b->likeness) +
                 (a->tiny + b->tiny) * smaller(t.peak / t.magnitude, 1) +
                 s->product.truncation * (0.125 + smaller(size / t.magnitude, 1));
    t.added = s->product.jitter * smaller(2 * spread + seen + repeated, t.magnitude) +
              s->product.split_rounding * smaller(2 * spread + 3 * seen, 2 * t.magnitude);
    if (s->product.short_run > 0)
        t.added += short_sum_error(s->product.short_run, &t, seen, spread);
    return t;
}

static Estimate unusual_sum(const Finish *job, const Stretch *s, int i, int64_t place) {
    ErrorModel model = job->model;
    Terms terms = {0, s->totals[i]};
    if (s->columns) {
        const Line *a = &s->row, *b = &s->columns[i];
        terms = terms_of(s, i);
        if (a->infinities * b->doubtful_signs + b->infinities * a->doubtful_signs > 0 &&
            !is_finite(terms.total))
            terms.carried = INFINITY; /* an infinity may meet a factor of either sign, or zero */
    }
    model.draws += (uint64_t)place;
    return estimate_sum(&model, job->dtype, &terms);
}

/* The share's first element lies `at` there in the tile. */
IN_LOOPS void finish_share(const Finish *job, int64_t at, Stretch s, Share share) {
    const Tile *tile = &job->tile;
    DType dtype = job->dtype;
    double largest = dtypes[dtype].largest / 2, unit = unit_for(&job->model, dtype);
    Block block;
    s.totals = tile->totals + at;
    if (s.columns) {
        s.magnitudes = tile->magnitudes + at;
        s.carried = tile->carried ? tile->carried + at : s.magnitudes;
        s.peaks = tile->has_peaks ? tile->peaks + at : s.magnitudes;
        EACH_OWN(i, share) {
            Terms t = terms_of(&s, i);
            double bound = t.carried + sum_error(unit, dtype, &t);
            bool is_usual = bound + fabs(t.total) + t.magnitude <= largest;
            block_set(&block, i, MAKE(Estimate){{t.total}, is_usual ? bound : -1});
        }
    } else {
        EACH_OWN(i, share)
            block_set(&block, i,
                      MAKE(Estimate){{s.totals[i]}, fabs(s.totals[i]) <= largest ? 0.0 : -1});
    }
    EACH_OWN(i, share)
        if (block.bounds[i] < 0 || job->model.perturbation_seed)
            block_set(&block, i, unusual_sum(job, &s, i, share.first + i));
    view_store(&job->all, &job->result, share, &block);
}

JOB_FUNCTION void finish_item(const Finish *job, int64_t item) {
    const Tile *tile = &job->tile;
    int64_t pieces = divided_up(tile->columns, tile->span), line = item / pieces;
    int64_t matrix = line / tile->rows, row = matrix * job->all_rows + line % tile->rows;
    int64_t end = end_of(item % pieces, tile->span, tile->columns);
    Stretch s = {0, 0, 0, 0, tile->carried ? 1.0 : 0.0, {0}, 0, job->product};
    for (int64_t start = item % pieces * tile->span; start < end; start += BLOCK) {
        Share share = share_of(start, end);
        int64_t column = share.first;
        if (job->of_rows) {
            s.row = job->of_rows[row];
            s.columns = job->of_columns + matrix * job->all_columns + column;
        }
        share.first = job->first + row * job->all_columns + column;
        finish_share(job, line * tile->columns + column, s, share);
    }
}
