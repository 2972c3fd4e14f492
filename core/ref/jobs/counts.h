/* counts.h: what a comparison counts. */
#pragma once

/* An error or a bound above this share of an element's size is gross. The size is the element's
 * own magnitude plus the typical one of its array. */
#define GROSS_SHARE 0.25

/* Counts of elements. They are doubles, so that they add up in the lanes of the other numbers. */
typedef struct Counts {
    double wrong;     /* outside their bounds */
    double differing; /* in any bit */
    double open;      /* with an infinite bound */
    double gross;     /* with a gross error, where the reference is finite */
    double blind;     /* with a gross bound, or a gross error */
    double suspect;   /* within their bounds, but further off than rounding usually is */
    double far;       /* more than four times their bound and their ulp off */
    double nonfinite; /* in the target's array */
    double misfit;    /* the sum of the squares of the errors, as shares of their sizes up to 1 */
    double reach;     /* the same, with the bound in place of an error that is smaller */
    double squares;   /* the sum of the expected values' squares, after `scale` */
} Counts;

enum { COUNT_KINDS = sizeof(Counts) / sizeof(double) };
