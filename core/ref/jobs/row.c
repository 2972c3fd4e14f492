#include "ref/jobs/row.h"

typedef double Lanes[OWN_LANES];

/* One row, read a block at a time. Past its end the block holds `padding`. */
typedef struct Reader {
    const Rows *rows;
    int64_t start, next;
    double padding;
    int filled; /* of this thread's elements */
    Block block;
} Reader;

IN_LOOPS void reader_start(Reader *r, const Rows *rows, int64_t row) {
    r->rows = rows;
    r->start = space_offset(&rows->starts, rows->start_strides, row);
    r->next = 0;
    r->padding = 0;
}

IN_LOOPS bool reader_next(Reader *r) {
    if (r->next >= r->rows->along.count)
        return false;
    Share share = share_of(r->next, r->rows->along.count);
    view_load(&r->rows->along, &r->rows->view, r->start, share, &r->block);
    r->filled = share.count;
    for (int i = share.count; i % OWN_LANES != 0; i++)
        block_set(&r->block, i, MAKE(Estimate){{r->padding}, 0});
    r->next += BLOCK;
    return true;
}

/* Gives `size`, `real` and `bound` for each element, with the lane that it belongs to. */
#define EACH_IN_LANES(r, lane, ...)                                                                \
    for (int group = 0; group < (r).filled; group += OWN_LANES)                                    \
        for (int lane = 0; (lane) < OWN_LANES; (lane)++) {                                         \
            double real = (r).block.values[group + (lane)].real, size = fabs(real);                \
            double bound = (r).block.bounds[group + (lane)];                                       \
            (void)size, (void)bound;                                                               \
            __VA_ARGS__                                                                            \
        }

typedef struct Phases {
    Lanes waves[WAVES];
    Lanes tiny;  /* the errors of the small terms, if all are lost */
    Lanes rises; /* the count of terms that exceed all before them in their lane */
} Phases;

/* `roundings` is u times the peak, for each lane. A term is small up to `small` times that. */
IN_LOOPS void add_up_phases(const Rows *rows, int64_t row, const Lanes roundings, double small,
                            Phases *p) {
    Lanes highest = {0}, scales;
    for (int lane = 0; lane < OWN_LANES; lane++)
        scales[lane] = 1 / roundings[lane];
    Reader r;
    for (reader_start(&r, rows, row); reader_next(&r);) {
        EACH_IN_LANES(r, lane, {
            double scaled = size * scales[lane];
            for (int wave = 0; wave < WAVES; wave++)
                p->waves[wave][lane] += wave_of(wave, scaled);
            p->tiny[lane] += scaled <= small ? smaller(scaled, 1) : 0;
            p->rises[lane] += size > highest[lane] ? 1 : 0;
            highest[lane] = larger(size, highest[lane]);
        })
    }
}

/* An online softmax rescales its sum at each new maximum, so terms that keep rising, beyond chance,
 * count as alike. */
IN_LOOPS double likeness_in_row(const Rows *rows, int64_t row, double count, double rounding) {
    Phases p = {{{0}}};
    Lanes roundings;
    for (int lane = 0; lane < OWN_LANES; lane++)
        roundings[lane] = rounding;
    add_up_phases(rows, row, roundings, 1, &p);
    double waves = 0, by_chance = LANES * (1 + 1.25 * log(1 + count / LANES));
    for (int wave = 0; wave < WAVES; wave++)
        waves += fabs(team_sum(p.waves[wave]));
    return likeness_of(waves, count) +
           (team_sum(p.tiny) + larger(team_sum(p.rises) - by_chance, 0)) / count;
}

IN_LOOPS double sum_of_sizes(const Lanes lanes) {
    Lanes sizes;
    for (int lane = 0; lane < OWN_LANES; lane++)
        sizes[lane] = fabs(lanes[lane]);
    return team_sum(sizes);
}

IN_LOOPS double exact_total(const Lanes totals, const Lanes losses) {
    double total = 0, lost = team_sum(losses);
    for (int lane = 0; lane < OWN_LANES; lane++)
        add_exactly(&total, &lost, totals[lane]);
    EACH_PARTNER(partner)
        add_exactly(&total, &lost, team_swap(total, partner));
    return with_lost(total, lost);
}

/* A kernel with few lanes has larger partial sums than a serial one, if the signs alternate. */
IN_LOOPS Estimate long_sum(const Reduce *job, int64_t row, ErrorModel *model) {
    Lanes totals = {0}, losses = {0}, sizes = {0}, bounds = {0}, counts = {0}, fractions = {0};
    double seen = 0;
    int64_t between = job->rows.along.count / 32, checked = 0;
    Reader r;
    for (reader_start(&r, &job->rows, row); reader_next(&r);) {
        EACH_IN_LANES(r, lane, {
            add_exactly(&totals[lane], &losses[lane], real);
            sizes[lane] += size;
            bounds[lane] += bound;
            counts[lane] += size + bound == 0 ? 0 : 1;
            fractions[lane] += real == nearbyint(real) ? 0 : 1;
        })
        if (r.next - checked > between || r.next >= job->rows.along.count) {
            seen = larger(larger(fabs(team_sum(totals)), sum_of_sizes(totals) / 4), seen);
            checked = r.next;
        }
    }
    Terms terms = {team_sum(counts), exact_total(totals, losses), team_sum(sizes),
                   team_sum(bounds)};
    terms.peak = likely_peak(&terms, seen, job->mixing);
    if (job->result.bounds && terms.count > SHORT_SUM)
        terms.likeness =
            likeness_in_row(&job->rows, row, terms.count, unit_for(model, job->dtype) * terms.peak);
    return estimate_plain_sum(model, job->dtype, &terms, team_sum(fractions) > 0);
}

/* False for a row with a NaN, an infinite bound, or zeros of both signs at the top. */
IN_LOOPS bool find_extreme(const Reduce *job, int64_t row, Estimate *result) {
    double sign = job->combiner == P_MAX ? 1 : -1;
    Lanes tops, highs, lows, odd = {0}, plus = {0}, minus = {0};
    for (int lane = 0; lane < OWN_LANES; lane++)
        tops[lane] = highs[lane] = lows[lane] = -INFINITY;
    Reader r;
    reader_start(&r, &job->rows, row);
    for (r.padding = -sign * INFINITY; reader_next(&r);) {
        EACH_IN_LANES(r, lane, {
            double x = sign * real, of_zero = x == 0 ? copysign(1.0, x) : 0;
            tops[lane] = larger(x, tops[lane]);
            highs[lane] = larger(x + bound, highs[lane]);
            lows[lane] = larger(x - bound, lows[lane]);
            odd[lane] += (x != x) | (bound == INFINITY) ? 1 : 0;
            plus[lane] += larger(of_zero, 0);
            minus[lane] += smaller(of_zero, 0);
        })
    }
    double top = team_max_of(tops), high = team_max_of(highs), low = team_max_of(lows);
    *result = MAKE(Estimate){{sign * top},
                             larger(distance(high + 0, top + 0), distance(low + 0, top + 0))};
    return team_sum(odd) == 0 && (top != 0 || team_sum(plus) * team_sum(minus) == 0);
}

/* Of bools, or of other integers whose order of combining does not matter. */
IN_LOOPS bool combine_exact_integers(const Reduce *job, int64_t row, Estimate *result) {
    Cell running = scalar_identity(job->combiner, job->dtype);
    Reader r;
    for (reader_start(&r, &job->rows, row); reader_next(&r);)
        for (int i = 0; i < r.filled; i++)
            if (job->dtype != BOOL || r.block.values[i].integer != running.integer)
                running = scalar_apply(job->combiner, job->dtype, running, r.block.values[i]);
    EACH_PARTNER(partner)
        running = scalar_apply(job->combiner, job->dtype, running,
                               real_cell(team_swap(running.real, partner)));
    *result = MAKE(Estimate){running, 0};
    return true;
}

static Estimate folded(const Reduce *job, int64_t row, ErrorModel *model) {
    const Rows *rows = &job->rows;
    int64_t start = rows->view.offset + space_offset(&rows->starts, rows->start_strides, row);
    Fold fold = fold_start(job->combiner, job->dtype);
    for (int64_t i = 0; i < rows->along.count; i++)
        fold_add(model, &fold,
                 view_get(&rows->view, start + space_offset(&rows->along, rows->view.strides, i)));
    return fold_result(model, &fold);
}

JOB_FUNCTION void reduce_item(const Reduce *job, int64_t row) {
    ErrorModel model = job->model;
    model.draws += (uint64_t)(row * (job->rows.along.count + 1));
    Estimate result;
    bool is_done = job->combiner == P_ADD && job->rows.along.count > SHORT_SUM;
    if (dtype_is_integral(job->dtype))
        is_done = !job->rows.view.bounds && combine_exact_integers(job, row, &result);
    else if (job->combiner == P_MAX || job->combiner == P_MIN)
        is_done = find_extreme(job, row, &result);
    else if (is_done)
        result = long_sum(job, row, &model);
    if (team_member() == 0)
        view_set(&job->result, row, is_done ? result : folded(job, row, &model));
}

/* Afterwards each lane holds the total of its own line. */
IN_LOOPS void gather_lanes(const Describe *job, Lanes lanes) {
    double total = job->side_by_side ? 0 : team_sum(lanes);
    for (int lane = 0; !job->side_by_side && lane < OWN_LANES; lane++)
        lanes[lane] = total;
}

IN_LOOPS void describe_sizes(const Describe *job, int64_t row, Line lines[OWN_LANES]) {
    enum { COUNTS, SIZES, FOURTHS, INFINITIES, DOUBTS, KINDS };
    Lanes sums[KINDS] = {{0}};
    Reader r;
    for (reader_start(&r, &job->rows, row); reader_next(&r);) {
        EACH_IN_LANES(r, lane, {
            double finite = size <= DBL_MAX ? size : 0;
            sums[COUNTS][lane] += size + bound == 0 ? 0 : 1;
            sums[SIZES][lane] += finite;
            sums[FOURTHS][lane] += (finite * finite) * (finite * finite);
            sums[INFINITIES][lane] += size == INFINITY ? 1 : 0;
            sums[DOUBTS][lane] += (bound > SIGN_OPEN) & (size <= bound) ? 1 : 0;
        })
    }
    for (int kind = 0; kind < KINDS; kind++)
        gather_lanes(job, sums[kind]);
    for (int lane = 0; lane < (job->side_by_side ? OWN_LANES : 1); lane++)
        lines[lane] = MAKE(Line){
            sums[COUNTS][lane],     sums[SIZES][lane], sqrt(sqrt(sums[FOURTHS][lane])), 1, 0,
            sums[INFINITIES][lane], sums[DOUBTS][lane]};
}

IN_LOOPS void describe_phases(const Describe *job, int64_t row, Line lines[OWN_LANES]) {
    Phases p = {{{0}}};
    Lanes roundings;
    for (int lane = 0; lane < OWN_LANES; lane++)
        roundings[lane] = job->unit * lines[job->side_by_side ? lane : 0].magnitude;
    add_up_phases(&job->rows, row, roundings, 32, &p); /* the other factor may shrink it further */
    gather_lanes(job, p.tiny);
    for (int wave = 0; wave < WAVES; wave++)
        gather_lanes(job, p.waves[wave]);
    for (int lane = 0; lane < (job->side_by_side ? OWN_LANES : 1); lane++) {
        double waves = 0;
        for (int wave = 0; wave < WAVES; wave++)
            waves += fabs(p.waves[wave][lane]);
        lines[lane].likeness = likeness_of(waves, lines[lane].count);
        lines[lane].tiny = p.tiny[lane] / larger(lines[lane].count, 1);
    }
}

/* The last group of lines that lie side by side overlaps the one before it. */
JOB_FUNCTION void describe_item(const Describe *job, int64_t item) {
    int64_t row = item, width = job->side_by_side, groups = divided_up(width, LANES);
    if (width)
        row = item / groups * width +
              (item % groups + 1 < groups ? item % groups * LANES : width - LANES);
    Line lines[OWN_LANES];
    describe_sizes(job, row, lines);
    if (job->rows.along.count > (width ? LANES : 1) * LONG_PRODUCT)
        describe_phases(job, row, lines);
    for (int lane = 0; lane < OWN_LANES; lane++) {
        int own = team_member() * OWN_LANES + lane;
        if (width ? row % width + own >= item % groups * LANES : own == 0)
            job->lines[row + own] = lines[lane];
    }
}
