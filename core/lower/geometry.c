#include "lower/geometry.h"

enum {
    MOST_BLOCKS = 1 << 20,    /* kernels stride over the rest */
    ENOUGH_THREADS = 1 << 17, /* to fill a GPU */
    ELEMENTS_FOR_A_LANE = 16, /* enough loads under way, and few enough registers to keep them */
    LEAST_FOR_A_PART = 4,     /* turns of a lane, that repay waiting for other blocks */
};

static int64_t at_most(int64_t count, int64_t most) {
    return count < most ? count : most;
}

static int power_of_two(int64_t wanted, int most) {
    int power = 1;
    while (power < wanted && power < most)
        power *= 2;
    return power;
}

Work work_of(const Kernel *kernel) {
    const Nest *nest = kernel->nest;
    Work work = {block_trip_count(&nest->rows).value,
                 block_trip_count(&nest->inner).value,
                 kernel->lanes,
                 kernel->vector,
                 kernel->is_across,
                 kernel->is_split};
    if (nest->inner.count > 0 || work.rows == 0 || (kernel->vector == 1 && !kernel->transposed))
        return work;
    int64_t last = VEC_LAST(nest->rows)->size.value,
            turned = kernel->transposed ? kernel->transposed->size.value : 1;
    work.rows /= last * turned;
    work.rows *= kernel->transposed
                     ? divided_up(last, TILE_SIDE) * divided_up(turned, TILE_SIDE) * BLOCK_THREADS
                     : divided_up(last, kernel->vector);
    return work;
}

static int slots_across(const Work *work) {
    return power_of_two(work->rows, work->rows < ENOUGH_THREADS ? MOST_SPLIT_SLOTS : BLOCK_THREADS);
}

int work_best_lanes(const Work *work) {
    if (work->is_across)
        return work->rows >= ENOUGH_THREADS ? 1
                                            : power_of_two(work->length / ELEMENTS_FOR_A_LANE,
                                                           MOST_BLOCK_THREADS / slots_across(work));
    int64_t chunks = divided_up(work->length, work->vector);
    int64_t to_fill = at_most(chunks, ENOUGH_THREADS / (work->rows + 1));
    int64_t to_load = divided_up(work->length, (int64_t)ELEMENTS_FOR_A_LANE *
                                                   (work->lanes == LANES_AT_LAUNCH ? 2 : 1));
    return power_of_two(to_load > to_fill ? to_load : to_fill, MOST_BLOCK_THREADS);
}

Geometry geometry_of(const Work *work, int resident) {
    int lanes = work->lanes == LANES_AT_LAUNCH ? work_best_lanes(work) : work->lanes;
    int slots = work->is_across         ? slots_across(work)
                : lanes < BLOCK_THREADS ? BLOCK_THREADS / lanes
                                        : 1;
    int64_t blocks = at_most(divided_up(work->rows > 0 ? work->rows : 1, slots), MOST_BLOCKS);
    int64_t parts = at_most(at_most(resident, MOST_SPLIT_BLOCKS) / blocks,
                            work->length / ((int64_t)work->vector * lanes * LEAST_FOR_A_PART));
    bool is_split = work->is_split && slots <= MOST_SPLIT_SLOTS && parts > 1;
    bool are_rows_first = work->is_across || work->lanes == 1;
    return (Geometry){
        {(unsigned)(are_rows_first ? slots : lanes), (unsigned)(are_rows_first ? lanes : slots)},
        {(unsigned)blocks, is_split ? (unsigned)parts : 1}};
}
