/* kernels.cu: the jobs as one translation unit for NVRTC, with a kernel for each. A warp works on
 * one item. */
#include "ref/jobs/bound.c"
#include "ref/jobs/formula.c"
#include "ref/jobs/gather.c"
#include "ref/jobs/row.c"
#include "ref/jobs/scalar.c"
#include "ref/jobs/special.c"
#include "ref/jobs/sum.c"
#include "ref/jobs/tally.c"
#include "ref/jobs/tile.c"
#include "ref/jobs/view.c"

#define JOB(id, Description, function)                                                             \
    extern "C" __global__ void job_##id(const Description *__restrict__ job, int64_t items) {      \
        int64_t item = ((int64_t)blockIdx.x * blockDim.x + threadIdx.x) / TEAM;                    \
        if (item < items)                                                                          \
            function(job, item);                                                                   \
    }
#include "ref/jobs/jobs.def"
