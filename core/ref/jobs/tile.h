/* tile.h: the jobs around the library's products of one tile. Their item is `span` elements. */
#pragma once
#include "ref/jobs/row.h"

/* Copies elements into the dense f64 matrices that are multiplied. */
typedef struct Pack {
    Space space;
    int64_t span, first, count;
    View view;
    double *values, *magnitudes, *bounds; /* the last two may be NULL */
} Pack;

void pack_item(const Pack *job, int64_t item);

/* The sums so far of `batch` tiles of one size. */
typedef struct Tile {
    int64_t batch, rows, columns, span;
    double *totals, *magnitudes, *carried, *peaks; /* all but the first may be NULL */
    bool has_peaks;                                /* from an earlier job */
} Tile;

void peak_item(const Tile *job, int64_t item); /* notes the largest total so far */

/* What a target's products may do besides adding up in the result's dtype. */
typedef struct ProductModel {
    double jitter;     /* each term may be off by this share, independently of the others */
    double truncation; /* 1 if sums are cut off, as tensor cores do: errors then have one sign */
    double split_rounding; /* partial products may be rounded by this share before they are added */
    double short_run; /* so many terms in a row may be added up with only 14 significant bits */
} ProductModel;

/* Gives the totals their bounds, and stores them. An item is a row, or `span` elements of one. */
typedef struct Finish {
    Tile tile;
    ErrorModel model;
    ProductModel product;
    DType dtype;
    const Line *of_rows, *of_columns; /* from the tile's first; NULL without bounds */
    int64_t all_rows, all_columns;
    Space all;     /* the flat result */
    int64_t first; /* the tile's, in that */
    View result;
} Finish;

void finish_item(const Finish *job, int64_t item);
