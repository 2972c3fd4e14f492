/* engine.h: where the reference keeps its arrays and runs its jobs: on the host, or on a GPU.
 * An engine that is remote only queues its work, and reports a failure at the next download. */
#pragma once
#include "tensor/tensor.h"

typedef enum {
#define JOB(id, ...) JOB_##id,
#include "ref/jobs/jobs.def"
#undef JOB
} JobKind;

typedef struct Job {
    JobKind kind;
    const void *description;
    size_t size;
    int64_t items;
    int64_t elements; /* in all; with 0 the job stays on the caller's thread */
} Job;

/* sums = a b, or sums += a b, for each of `batch` dense f64 matrices. */
typedef struct Products {
    int64_t batch, rows, columns, inner;
    const double *a, *b;
    bool is_a_transposed, is_b_transposed; /* only with `uses_library` */
    double *sums;
    bool adds, uses_library;
} Products;

typedef struct Engine Engine;

typedef struct EngineKind {
    bool is_remote;
    int64_t span; /* how many elements make a good item */
    struct {
        int64_t rows, columns, inner, elements;
    } tile;              /* the most of a matrix product that is taken at once */
    size_t most_spare;   /* in bytes: what may lie unused while a smaller block is allocated */
    size_t least_reused; /* in bytes: smaller blocks are freed at once */
    /* NULL without a failure if there is too little memory. */
    char *(*allocate)(Engine *engine, size_t bytes, Diag *d);
    void (*release)(Engine *engine, char *block);
    /* The elements where they lie, or NULL without a failure if they must be uploaded. */
    char *(*find)(Engine *engine, const Tensor *tensor, Diag *d);
    bool (*upload)(Engine *engine, char *to, const void *from, size_t bytes, Diag *d);
    bool (*download)(Engine *engine, void *to, const char *from, size_t bytes, Diag *d);
    void (*run)(Engine *engine, const Job *job);
    void (*multiply)(Engine *engine, const Products *products);
    void (*end)(Engine *engine); /* may be NULL */
} EngineKind;

/* Memory of an engine's. */
typedef struct Memory {
    char *start;
    size_t bytes;
} Memory;

enum { MOST_SPARE = 128 };

struct Engine {
    const EngineKind *kind;
    Memory spare[MOST_SPARE]; /* fresh memory is slow to get, so some is kept; the oldest first */
    int spare_count;
    bool has_failed;         /* for a cause of its own, such as a lack of memory on the GPU */
    struct Store *borrowers; /* the stores that read a tensor where it lies */
};

Engine *host_engine_new(void);
Engine *cuda_engine_new(Lender *lender, int device);
void engine_end(Engine *engine);

/* Not zeroed. Its start is NULL on failure. */
Memory engine_allocate(Engine *engine, int64_t count, size_t size, Diag *d);
void engine_release(Engine *engine, Memory *memory); /* zeroes it, and accepts a zeroed one */
void engine_run(Engine *engine, Job job);
