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
    double likeness;
    double tiny;   /* as in Line */
    double rising; /* the share of terms, beyond chance, that exceed all before them */
} Phases;

IN_LOOPS Phases phases_of(const Rows *rows, int64_t row, double count, double rounding) {
    Lanes waves[WAVES] = {{0}}, tiny = {0}, highest = {0}, rises = {0};
    double scale = 1 / rounding, all_waves = 0;
    Reader r;
    for (reader_start(&r, rows, row); reader_next(&r);) {
        EACH_IN_LANES(r, lane, {
            double scaled = size * scale;
            for (int wave = 0; wave < WAVES; wave++)
                waves[wave][lane] += wave_of(wave, scaled);
            tiny[lane] += scaled <= 1 ? scaled : 0;
            rises[lane] += size > highest[lane] ? 1 : 0;
            highest[lane] = larger(size, highest[lane]);
        })
    }
    for (int wave = 0; wave < WAVES; wave++)
        all_waves += fabs(team_sum(waves[wave]));
    double by_chance = LANES * (1 + 1.25 * log(1 + count / LANES));
    return MAKE(Phases){likeness_of(all_waves, count), team_sum(tiny) / count,
                        larger(team_sum(rises) - by_chance, 0) / count};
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

/* A kernel with few lanes has larger partial sums than a serial one, if the signs alternate. An
 * online softmax rescales its sum at each new maximum, so terms that keep rising count as alike. */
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
    if (job->result.bounds && terms.count > SHORT_SUM) {
        Phases p =
            phases_of(&job->rows, row, terms.count, unit_for(model, job->dtype) * terms.peak);
        terms.likeness = p.likeness + p.tiny + p.rising;
    }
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

JOB_FUNCTION void describe_item(const Describe *job, int64_t row) {
    Lanes counts = {0}, sizes = {0}, fourths = {0}, infinities = {0}, doubts = {0};
    Reader r;
    for (reader_start(&r, &job->rows, row); reader_next(&r);) {
        EACH_IN_LANES(r, lane, {
            double finite = size <= DBL_MAX ? size : 0;
            counts[lane] += size + bound == 0 ? 0 : 1;
            sizes[lane] += finite;
            fourths[lane] += (finite * finite) * (finite * finite);
            infinities[lane] += size == INFINITY ? 1 : 0;
            doubts[lane] += (bound > SIGN_OPEN) & (size <= bound) ? 1 : 0;
        })
    }
    Line line = {team_sum(counts),     team_sum(sizes), sqrt(sqrt(team_sum(fourths))), 1, 0,
                 team_sum(infinities), team_sum(doubts)};
    if (line.count > 4 * SHORT_SUM && line.magnitude > 0) {
        Phases phases = phases_of(&job->rows, row, line.count, job->unit * line.magnitude);
        line.likeness = phases.likeness;
        line.tiny = phases.tiny;
    }
    if (team_member() == 0)
        job->lines[row] = line;
}
