/* execute.h: running a plan step by step on a backend: the interpreter, the CPU or a GPU. */
#pragma once
#include "target/builtin/plan.h"

/* Where inputs come from, and who runs opaque nodes. Both name things by source ids. */
typedef struct Peer {
    Tensor *(*input)(int value, void *context, Diag *d); /* a new reference */
    bool (*opaque)(int node, Tensor *const *operands, int operand_count, Tensor **results,
                   int result_count, void *context, Diag *d);
    void *context;
} Peer;

typedef struct Execution {
    const Plan *plan;
    const Program *program; /* only for the interpreter */
    const Host *host;
    const Step *step; /* the one at work, or NULL */
    void *state;      /* the backend's own */
    Recording *run;
    Diag *diag;
    const Word *arguments; /* of the kernel that is running, or NULL */
    const Graph *graph;    /* for debuggers; a worker has none */
} Execution;

/* A changed byte in the margins around a buffer. */
typedef struct Damage {
    bool is_found;
    int64_t offset; /* from the buffer's start */
} Damage;

/* Looks at margin bytes that start at `offset`, and should all be 0xff. */
void damage_look_at(Damage *damage, const char *margin, size_t length, int64_t offset);

/* A function that returns false has filled the Diag, or else has called execution_crash. */
typedef struct Backend {
    bool (*load)(Execution *x); /* builds the kernels */
    void (*unload)(Execution *x);
    bool (*allocate)(Execution *x, size_t bytes, void **address); /* filled with 0xff */
    void (*release)(Execution *x, void *address, size_t bytes);
    bool (*upload)(Execution *x, void *address, const void *from, size_t bytes);
    bool (*download)(Execution *x, void *to, const void *address, size_t bytes);
    bool (*launch)(Execution *x, Word *arguments, int count); /* and waits for it */
    bool (*check)(Text *found, Diag *d);
    bool (*find_damage)(Execution *x, const void *address, size_t bytes,
                        Damage *damage); /* or NULL */
    /* Both or neither. The first launches x->arguments once more; the second times one large copy.
     */
    bool (*time)(Execution *x, Word *arguments, int count, double *seconds);
    bool (*time_copy)(Execution *x, void *to, const void *from, size_t bytes, double *seconds);
} Backend;

extern const Backend interp_backend, cpu_backend, cuda_backend;

extern const Execution *execution_now; /* for debuggers; NULL between runs */

bool execution_crash(Execution *x, const char *cause, const char *detail); /* returns false */
/* Fills the zeroed x->run. As for targets, a crash is a result. */
bool execute(Execution *x, const Backend *backend, const Peer *peer);

/* For backends whose memory is the host's. */
bool host_upload(Execution *x, void *address, const void *from, size_t bytes);
bool host_download(Execution *x, void *to, const void *address, size_t bytes);

/* fault.c */
/* In a worker: OpenMP exits when it gets no memory or no thread, and this makes that a mishap. */
void fault_watch_exits(void);
/* In a worker: calls the kernel, and leaves in its Activity where a fatal signal found it. */
void fault_watch(const Execution *x, void (*kernel)(const Word *));
/* In the parent: gives the crash its line, and that line's node. Needs addr2line. */
void fault_locate(const Activity *activity, const Plan *plan, const Graph *graph, Crash *crash);
