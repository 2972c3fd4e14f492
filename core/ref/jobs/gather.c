#include "ref/jobs/gather.h"

/* Sets each value to the place that is picked, and its bound to whether that is in doubt. */
IN_LOOPS bool find_places(const Gather *job, Share share, Block *places) {
    EACH_OWN(i, share)
        block_set(places, i, MAKE(Estimate){integer_cell(job->source.offset), 0});
    for (int dim = 0; dim < job->rank; dim++) {
        Block indices;
        view_load(&job->space, &job->indices[dim], 0, share, &indices);
        EACH_OWN(i, share) {
            int64_t index = indices.values[i].integer;
            if (index < 0 || index >= job->shape[dim]) {
                *job->has_failed = 1;
                return false;
            }
            places->values[i].integer += index * job->source.strides[dim];
            places->bounds[i] += indices.bounds[i];
        }
    }
    return true;
}

JOB_FUNCTION void gather_item(const Gather *job, int64_t item) {
    int64_t start = item * job->span, end = end_of(item, job->span, job->space.count);
    for (; start < end; start += BLOCK) {
        Share share = share_of(start, end);
        Block block;
        if (!find_places(job, share, &block))
            return;
        EACH_OWN(i, share) {
            Estimate picked = view_get(&job->source, block.values[i].integer);
            if (block.bounds[i] > 0)
                picked.bound = job->is_bool ? 1 : INFINITY;
            block_set(&block, i, picked);
        }
        view_store(&job->space, &job->result, share, &block);
    }
}
