#include "ref/jobs/tally.h"

/* Of each element in a share, with the larger of its parts. */
typedef struct Measures {
    double errors[OWN], bounds[OWN], sizes[OWN];
    double nonfinite[OWN]; /* 1 or 0 */
} Measures;

IN_LOOPS void measure_part(const Compare *job, Share share, int part, Measures *m) {
    Block got, expected;
    DType dtype = job->dtype;
    bool reads_got = job->scale == 0;
    view_load(&job->space, &job->expected, part, share, &expected);
    if (reads_got)
        view_load(&job->space, &job->got, part, share, &got);
    if (dtype_is_integral(dtype))
        EACH_OWN(i, share)
            m->sizes[i] = fabs(integer_as_real(dtype, expected.values[i].integer));
    else
        EACH_OWN(i, share)
            m->sizes[i] = larger(smaller(fabs(expected.values[i].real), INFINITY), m->sizes[i]);
    if (reads_got && dtype_is_integral(dtype))
        EACH_OWN(i, share)
            m->errors[i] =
                integer_distance(dtype, got.values[i].integer, expected.values[i].integer);
    else if (reads_got)
        EACH_OWN(i, share) {
            m->errors[i] = larger(real_error(dtype, got.values[i].real, expected.values[i].real),
                                  m->errors[i]);
            m->nonfinite[i] = is_finite(got.values[i].real) ? m->nonfinite[i] : 1;
        }
    EACH_OWN(i, share)
        m->bounds[i] = larger(expected.bounds[i], m->bounds[i]);
}

/* One Tally for each element of a share. */
typedef struct Tallies {
    double wrong[OWN], differing[OWN], open[OWN], gross[OWN], blind[OWN], suspect[OWN], far[OWN];
    double nonfinite[OWN], misfit[OWN], reach[OWN], squares[OWN], leniency[OWN], badness[OWN],
        start[OWN];
} Tallies;

/* The usual error is a few ulps of the arithmetic, and a small share of a bound that is wider. */
IN_LOOPS bool is_unusual(double unit, double ulp, double error, double bound, double size) {
    const double usual_share = 1.0 / 4, usual_ulps = 8, rare_ulps = 32;
    double most = (error > usual_share * bound ? usual_ulps : rare_ulps) * 2 * unit * size;
    return (error > 1.5 * ulp) & (error > most) & (bound > 0) & (bound <= DBL_MAX);
}

IN_LOOPS void count_share(const Compare *job, double typical, Share share, const Measures *m,
                          Tallies *t) {
    bool is_float = dtype_is_float(job->dtype);
    DType dtype = is_float ? job->dtype : F64;
    double unit = is_float ? unit_roundoff(dtype) : INFINITY;
    double start = (double)share.first;
    EACH_OWN(i, share) {
        double error = m->errors[i], bound = m->bounds[i];
        double size = (m->sizes[i] <= DBL_MAX ? m->sizes[i] : 0) + typical;
        double ulp = float_ulp(dtype, size), gross = larger(GROSS_SHARE * size, SIGN_OPEN);
        t->wrong[i] += error > bound ? 1 : 0;
        t->differing[i] += error > 0 ? 1 : 0;
        t->open[i] += bound == INFINITY ? 1 : 0;
        t->gross[i] += (error > gross) & (m->sizes[i] <= DBL_MAX) ? 1 : 0;
        t->blind[i] += larger(error, bound) > gross ? 1 : 0;
        t->suspect[i] += is_unusual(unit, ulp, error, bound, size) ? 1 : 0;
        t->far[i] += error > 4 * (bound + ulp) ? 1 : 0;
        double share_off = error > SIGN_OPEN ? smaller(error / size, 1) : 0;
        t->misfit[i] += share_off * share_off;
        double share_open = larger(bound > SIGN_OPEN ? smaller(bound / size, 1) : 0, share_off);
        t->reach[i] += share_open * share_open;
        t->nonfinite[i] += m->nonfinite[i];
        bool tells =
            (bound > SIGN_OPEN) & (bound <= DBL_MAX) & (m->sizes[i] <= DBL_MAX) & (size > 0);
        t->leniency[i] = larger(tells ? bound / size : 0, t->leniency[i]);
        double badness = error > bound ? error - bound : -1 / error;
        t->start[i] = badness > t->badness[i] ? start : t->start[i];
        t->badness[i] = larger(badness, t->badness[i]);
    }
}

IN_LOOPS double added_up(const double *own, int used) {
    double lanes[OWN_LANES] = {0};
    for (int i = 0; i < used; i++)
        lanes[i % OWN_LANES] += own[i];
    return team_sum(lanes);
}

/* Of equally bad elements, the first is the worst. */
IN_LOOPS Tally tally_of(const Tallies *t, int used) {
    Tally tally = {{added_up(t->wrong, used), added_up(t->differing, used), added_up(t->open, used),
                    added_up(t->gross, used), added_up(t->blind, used), added_up(t->suspect, used),
                    added_up(t->far, used), added_up(t->nonfinite, used), added_up(t->misfit, used),
                    added_up(t->reach, used), added_up(t->squares, used)},
                   0,
                   -INFINITY,
                   INFINITY};
    for (int i = 0; i < used; i++) {
        tally.leniency = larger(t->leniency[i], tally.leniency);
        tally.badness = larger(t->badness[i], tally.badness);
    }
    tally.leniency = team_max(tally.leniency);
    tally.badness = team_max(tally.badness);
    for (int i = 0; i < used; i++)
        if (t->badness[i] == tally.badness)
            tally.number = smaller(t->start[i] + i, tally.number);
    tally.number = -team_max(-tally.number);
    return tally;
}

static Estimate element_of(const Compare *job, const View *view, int64_t number, int part) {
    return view_get(view, view->offset + part + space_offset(&job->space, view->strides, number));
}

IN_LOOPS double typical_size(const Compare *job) {
    double squares[OWN_LANES] = {0};
    int64_t items = job->first_pass ? divided_up(job->space.count, job->span) : 0;
    for (int64_t item = team_member(); item < items; item += TEAM)
        squares[0] += job->first_pass[item].counts.squares;
    return items ? sqrt(team_sum(squares) / (double)job->space.count) : job->typical;
}

JOB_FUNCTION void compare_item(const Compare *job, int64_t item) {
    int64_t start = item * job->span, end = end_of(item, job->span, job->space.count);
    Share first = share_of(start, end);
    double typical = typical_size(job);
    Tallies t = {{0}};
    EACH_OWN(i, first) {
        t.badness[i] = -INFINITY;
        t.start[i] = (double)first.first;
    }
    for (double scale = job->scale; start < end; start += BLOCK) {
        Share share = share_of(start, end);
        Measures m = {{0}};
        for (int part = 0; part < job->parts; part++)
            measure_part(job, share, part, &m);
        if (scale == 0)
            count_share(job, typical, share, &m, &t);
        else
            EACH_OWN(i, share)
                t.squares[i] +=
                    m.sizes[i] <= DBL_MAX ? (m.sizes[i] * scale) * (m.sizes[i] * scale) : 0;
    }
    Tally tally = tally_of(&t, first.count);
    tally.typical = typical;
    if (team_member() != 0)
        return;
    for (int part = 0; job->scale == 0 && part < job->parts; part++) {
        tally.got[part] = element_of(job, &job->got, (int64_t)tally.number, part);
        tally.expected[part] = element_of(job, &job->expected, (int64_t)tally.number, part);
    }
    job->tallies[item] = tally;
}
