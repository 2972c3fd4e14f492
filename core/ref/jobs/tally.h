/* tally.h: the job that holds a target's array against the reference's. An item is `span` elements,
 * and gives one Tally. */
#pragma once
#include "ref/jobs/counts.h"
#include "ref/jobs/view.h"

typedef struct Tally {
    Counts counts;
    double leniency; /* the widest finite bound, as a share of its element's size */
    /* The worst element: the furthest outside its bound, or if none is, the furthest off. */
    double badness, number;
    Estimate got[2], expected[2]; /* its parts */
    double typical;
} Tally;

typedef struct Compare {
    Space space;
    int64_t span;
    DType dtype; /* of each part */
    int parts;
    View got, expected; /* of the first part; a second lies one place on */
    /* The first pass has a scale, and gives only the squares. The second has the typical size. */
    double scale, typical;
    const Tally *first_pass; /* unless NULL, its tallies with a scale of 1 give the typical size */
    Tally *tallies;
} Compare;

void compare_item(const Compare *job, int64_t item);

/* An overflow is only as far off as the first number that would round to it. */
IN_LOOPS double real_error(DType dtype, double got, double expected) {
    double largest = dtypes[dtype].largest;
    bool overflows = !dtype_has(dtype, NO_INFINITY) & (fabs(got) == INFINITY) &
                     is_finite(expected) & (copysign(1.0, got) == copysign(1.0, expected));
    double to_overflow = largest - fabs(expected) + float_ulp(dtype, largest) / 2;
    return overflows ? to_overflow : distance(got, expected);
}
