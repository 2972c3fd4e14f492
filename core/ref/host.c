/* host.c: the engine that runs the reference's jobs on this process's threads. */
#include "ref/engine.h"

#include "base/child.h"
#include "base/parallel.h"
#include "ref/jobs/formula.h"
#include "ref/jobs/gather.h"
#include "ref/jobs/tally.h"
#include "ref/jobs/tile.h"
#include "tensor/blas.h"
#include <stdlib.h>

enum { SPAN = 1 << 14, WORTH_A_THREAD = 1 << 16 }; /* in elements */

static char *allocate(Engine *engine, size_t bytes, Diag *d) {
    (void)engine;
    (void)d;
    char *block = mem_try_alloc(bytes, 1);
    if (block)
        mem_ask_for_huge_pages(block, bytes);
    return block;
}

static void release(Engine *engine, char *block) {
    (void)engine;
    free(block);
}

static char *find(Engine *engine, const Tensor *tensor, Diag *d) {
    (void)engine;
    return tensor_fetch(tensor, d) ? tensor->bytes : NULL;
}

static bool upload(Engine *engine, char *to, const void *from, size_t bytes, Diag *d) {
    (void)engine;
    (void)d;
    memcpy(to, from, bytes);
    return true;
}

static bool download(Engine *engine, void *to, const char *from, size_t bytes, Diag *d) {
    return upload(engine, to, from, bytes, d) && interrupt_check(d);
}

static void run_item(const Job *job, int64_t item) {
    switch (job->kind) {
#define JOB(id, Description, function)                                                             \
    case JOB_##id:                                                                                 \
        function((const Description *)job->description, item);                                     \
        break;
#include "ref/jobs/jobs.def"
#undef JOB
    }
}

/* Neighbouring items go to one thread, since they often read the same cache lines. */
static int64_t items_per_turn(const Job *job) {
    return divided_up(job->items, 1 + job->elements / (2 * SPAN));
}

static void run_turn(int64_t turn, void *context) {
    const Job *job = context;
    int64_t each = items_per_turn(job);
    for (int64_t item = turn * each; item < job->items && item < (turn + 1) * each; item++)
        if (job->elements < WORTH_A_THREAD || !interrupt_pending())
            run_item(job, item);
}

static void run(Engine *engine, const Job *job) {
    (void)engine;
    int64_t useful = job->elements / WORTH_A_THREAD, cores = useful > 1 ? process_core_count() : 1;
    parallel_for(divided_up(job->items, items_per_turn(job)),
                 (int)(useful > 1 && useful < cores ? useful : cores), run_turn, (void *)job);
}

static void add_scaled_row(int64_t length, double factor, const double *restrict row,
                           double *restrict sums) {
    enum { WIDTH = 8 }; /* a fixed count, which a compiler turns into vectors even at -O2 */
    int64_t j = 0;
    for (; j + WIDTH <= length; j += WIDTH)
        for (int lane = 0; lane < WIDTH; lane++)
            sums[j + lane] += factor * row[j + lane];
    for (; j < length; j++)
        sums[j] += factor * row[j];
}

static void multiply_one(const Products *p, const double *a, const double *b, double *sums) {
    int rows = (int)p->rows, columns = (int)p->columns, inner = (int)p->inner;
    if (p->uses_library) {
        Factor left = {(const char *)a, p->is_a_transposed ? rows : inner, p->is_a_transposed};
        Factor right = {(const char *)b, p->is_b_transposed ? inner : columns, p->is_b_transposed};
        blas_multiply(
            &(Gemm){F64, rows, columns, inner, left, right, (char *)sums, columns, p->adds});
        return;
    }
    if (!p->adds)
        memset(sums, 0, (size_t)(p->rows * p->columns) * sizeof(double));
    for (int64_t i = 0; i < rows; i++)
        for (int64_t k = 0; k < inner; k++)
            add_scaled_row(columns, a[i * inner + k], b + k * columns, sums + i * columns);
}

static void multiply(Engine *engine, const Products *p) {
    (void)engine;
    for (int64_t i = 0; i < p->batch; i++)
        multiply_one(p, p->a + i * p->rows * p->inner, p->b + i * p->inner * p->columns,
                     p->sums + i * p->rows * p->columns);
}

/* A tile's matrices stay in a core's cache. */
static const EngineKind host_engine = {
    .span = SPAN,
    .tile = {384, 256, 192, 1 << 15},
    .most_spare = 32 << 20,
    .least_reused = 128 << 10,
    .allocate = allocate,
    .release = release,
    .find = find,
    .upload = upload,
    .download = download,
    .run = run,
    .multiply = multiply,
};

Engine *host_engine_new(void) {
    Engine *engine = mem_alloc(sizeof *engine);
    engine->kind = &host_engine;
    return engine;
}
