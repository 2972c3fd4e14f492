/* geometry.h: the threads of a launch on a GPU. What the schedule leaves open, for symbolic sizes
 * or for the size of the GPU, is settled here from the numbers at hand. */
#pragma once
#include "lower/program.h"

/* cuda.cu agrees with these. */
enum {
    BLOCK_THREADS = 256,
    MOST_BLOCK_THREADS = 512,
    MOST_SPLIT_BLOCKS = 1024,
    MOST_SPLIT_SLOTS = 32
};

typedef struct Work {
    int64_t rows, length; /* a thread takes `vector` elements of a row's length at a time */
    int lanes, vector;
    bool is_across, is_split;
} Work;

typedef struct Geometry {
    unsigned block[2], grid[2]; /* the second of the grid counts the blocks that share a row */
} Geometry;

Work work_of(const Kernel *kernel);
int work_best_lanes(const Work *work); /* in one block */
/* `resident` is how many of its blocks the GPU can run at once; with 0, no row is split. */
Geometry geometry_of(const Work *work, int resident);
