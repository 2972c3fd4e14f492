/* cuda.c: the engine that works on the GPU of a running program, where that program's tensors lie.
 * The program's own process launches the kernels: scripts/python/tgdb/torch/live/gpu.py. */
#include "ref/engine.h"

#include "ref/ref.h"
#include "tensor/loan.h"
#include <stdlib.h>

/* The jobs' source, by the names that it includes. The first is the translation unit. */
static const struct {
    const char *name, *text;
} sources[] = {
#include "gpu_sources.inc"
};

static const char *const kernel_names[] = {
#define JOB(id, ...) "job_" #id,
#include "ref/jobs/jobs.def"
#undef JOB
};

typedef enum { LAUNCH, MULTIPLY, RELEASE } Verb;

/* LAUNCH: the kind of job, where its description starts, and the count of items.
 * MULTIPLY: the members of Products. RELEASE: an address. */
typedef struct Command {
    int64_t verb, arguments[10];
} Command;

typedef struct Gpu {
    Engine engine;
    Lender *lender;
    int device;
    Text commands, descriptions; /* the queue */
    Diag failure;                /* of a part of the queue that has been sent */
} Gpu;

/* A request is the device, an address, a size, the queue, and then any data. */
static bool ask(Gpu *gpu, const char *verb, const char *address, size_t size, const void *data,
                void *reply, size_t reply_size, Diag *d) {
    int64_t head[] = {gpu->device, (int64_t)address, (int64_t)size, (int64_t)gpu->commands.length,
                      (int64_t)gpu->descriptions.length};
    Text request = {0};
    text_append(&request, (const char *)head, sizeof head);
    text_append(&request, text_str(&gpu->commands), gpu->commands.length);
    text_append(&request, text_str(&gpu->descriptions), gpu->descriptions.length);
    text_append(&request, data ? data : "", data ? size : 0);
    gpu->commands.length = gpu->descriptions.length = 0;
    if (!gpu->failure.failure)
        lender_ask(gpu->lender, verb, request.chars, request.length, reply, reply_size,
                   &gpu->failure);
    text_free(&request);
    gpu->engine.has_failed |= gpu->failure.failure != FAIL_NONE;
    return !gpu->failure.failure ||
           diag_fail_as(d, gpu->failure.failure, "%s", gpu->failure.message);
}

/* The queue is sent in parts, so that the GPU works while more is queued. */
static void queue(Gpu *gpu, Command command) {
    const size_t most_queued = 64 << 10; /* gpu.py has room for twice that */
    text_append(&gpu->commands, (const char *)&command, sizeof command);
    if (gpu->descriptions.length + gpu->commands.length > most_queued)
        ask(gpu, "gpu.write", NULL, 0, NULL, NULL, 0, &(Diag){0});
}

static char *allocate(Engine *engine, size_t bytes, Diag *d) {
    char *address = NULL;
    ask((Gpu *)engine, "gpu.allocate", NULL, bytes, NULL, (void *)&address, sizeof address, d);
    return address;
}

static void release(Engine *engine, char *block) {
    queue((Gpu *)engine, (Command){RELEASE, {(int64_t)block}});
}

static char *find(Engine *engine, const Tensor *tensor, Diag *d) {
    const Gpu *gpu = (const Gpu *)engine;
    (void)d;
    bool is_here = tensor->lender == gpu->lender && tensor->device == gpu->device;
    return is_here ? (char *)tensor->address : NULL; // NOLINT(performance-no-int-to-ptr)
}

static bool upload(Engine *engine, char *to, const void *from, size_t bytes, Diag *d) {
    return ask((Gpu *)engine, "gpu.write", to, bytes, from, NULL, 0, d);
}

static bool download(Engine *engine, void *to, const char *from, size_t bytes, Diag *d) {
    return ask((Gpu *)engine, "gpu.read", from, bytes, NULL, to, bytes, d);
}

static void run(Engine *engine, const Job *job) {
    Gpu *gpu = (Gpu *)engine;
    int64_t start = (int64_t)gpu->descriptions.length;
    text_append(&gpu->descriptions, job->description, job->size);
    queue(gpu, (Command){LAUNCH, {job->kind, start, job->items}});
}

static void multiply(Engine *engine, const Products *p) {
    queue((Gpu *)engine,
          (Command){MULTIPLY,
                    {p->batch, p->rows, p->columns, p->inner, (int64_t)p->a, (int64_t)p->b,
                     p->is_a_transposed, p->is_b_transposed, (int64_t)p->sums, p->adds}});
}

/* After a failure the program still holds the memory, until the loan ends. */
static void end(Engine *engine) {
    Gpu *gpu = (Gpu *)engine;
    ask(gpu, "gpu.write", NULL, 0, NULL, NULL, 0, &(Diag){0});
    text_free(&gpu->commands);
    text_free(&gpu->descriptions);
}

static const EngineKind cuda_engine = {
    .is_remote = true,
    .span = 256,
    .tile = {2048, 4096, 2048, 8 << 20},
    .most_spare = (size_t)2 << 30,
    .allocate = allocate,
    .release = release,
    .find = find,
    .upload = upload,
    .download = download,
    .run = run,
    .multiply = multiply,
    .end = end,
};

void ref_describe_kernels(Text *out) {
    for (int i = 0; i < COUNT_OF(kernel_names); i++)
        text_printf(out, "%s ", kernel_names[i]);
    for (int i = 0; i < COUNT_OF(sources); i++)
        text_printf(out, "\f%s\f%s", sources[i].name, sources[i].text);
}

Engine *cuda_engine_new(Lender *lender, int device) {
    Gpu *gpu = mem_alloc(sizeof *gpu);
    *gpu = (Gpu){{&cuda_engine}, lender, device};
    return &gpu->engine;
}
