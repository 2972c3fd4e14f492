/* row.h: jobs whose item is a row of an array. */
#pragma once
#include "ref/jobs/sum.h"
#include "ref/jobs/view.h"

typedef struct Rows {
    Space starts, along;
    int64_t start_strides[MAX_RANK];
    View view; /* over `along` */
} Rows;

typedef struct Reduce {
    Rows rows;
    ErrorModel model;
    Prim combiner;
    DType dtype;
    double mixing; /* as in likely_peak */
    View result;   /* dense */
} Reduce;

void reduce_item(const Reduce *job, int64_t row);

/* What the bound of a matrix product needs to know of a row of one factor, or a column of the
 * other. */
typedef struct Line {
    double count; /* of the elements that are not exactly zero */
    double magnitude, fourth_norm;
    double likeness;
    double tiny; /* the share of them that a sum of their magnitudes may lose whole */
    double infinities, doubtful_signs; /* counts */
    double padding;                    /* to a size that vectors can be taken from */
} Line;

enum { LONG_PRODUCT = 4 * SHORT_SUM }; /* in a shorter one, all terms count as alike */

/* An item is a line. But lines that are neighbours in memory are read together, a lane for each. */
typedef struct Describe {
    Rows rows;
    int64_t side_by_side; /* if so, how many; `along` then has LANES of them as its last dim */
    double unit;
    Line *lines;
} Describe;

void describe_item(const Describe *job, int64_t item);
