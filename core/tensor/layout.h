/* layout.h: where the elements of a strided array lie, and a walk over several such arrays. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { MAX_RANK = 16 };

static inline int64_t divided_up(int64_t count, int64_t by) {
    return (count + by - 1) / by;
}

/* Strides and the offset count elements. */
typedef struct Layout {
    int rank;
    int64_t shape[MAX_RANK], strides[MAX_RANK], offset;
} Layout;

Layout layout_dense(int rank, const int64_t *shape);
int64_t layout_count(const Layout *layout);
bool layout_is_row_major(const Layout *layout);
/* The same array seen with `shape`: dims of size 1, and missing leading dims, repeat. */
Layout layout_broadcast(const Layout *layout, int rank, const int64_t *shape);

enum { MAX_WALKED = MAX_RANK + 2 };

/* Visits arrays of one shape in step, in row-major order. at[k] is the place in array k. */
typedef struct Walk {
    const Layout *layouts;
    int count;
    int64_t left, index[MAX_RANK], at[MAX_WALKED];
} Walk;

Walk walk_start(const Layout *layouts, int count);

static inline void walk_next(Walk *walk) {
    walk->left--;
    for (int dim = walk->layouts->rank - 1; dim >= 0; dim--) {
        bool wraps = ++walk->index[dim] == walk->layouts->shape[dim];
        int64_t steps = wraps ? 1 - walk->index[dim] : 1;
        for (int k = 0; k < walk->count; k++)
            walk->at[k] += steps * walk->layouts[k].strides[dim];
        if (!wraps)
            return;
        walk->index[dim] = 0;
    }
}

#define WALK(walk, layouts, count)                                                                 \
    for (Walk walk = walk_start(layouts, count); (walk).left > 0; walk_next(&(walk)))
