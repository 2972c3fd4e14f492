/* job.h: a request about a graph, which goes to Python in the form that the target asks for. */
#pragma once
#include "ir/call.h"
#include "target/python/bridge.h"

typedef struct Job {
    /* Set by the caller. */
    const Graph *graph;
    const Target *target;
    Request request;
    Tensor *const *more; /* that are sent after the graph's data */
    int more_count;

    Arena arena;
    json_t *header;
    VEC(Tensor *) data;
    bool *is_respelt;             /* as in Recording */
    bool has_originals;           /* it was sent as those */
    const char *why_not_original; /* if set, it goes as plain ops, even in its own language */
    Reply reply;
} Job;

json_t *job_header(const Target *target, const char *name); /* all that one without a graph needs */
/* `extra` holds the job's own arguments, and is released. It may be NULL. */
bool job_send(Host *host, Job *job, const char *name, json_t *extra, Diag *d);
/* Sends it, and takes a crash for a failure. `doing` completes "... crashed while". */
bool job_ask(Host *host, Job *job, const char *name, json_t *extra, const char *doing, Diag *d);
void job_free(Job *job);

/* The forms, which fill `header` and `data`. Each lists under `results` what the program's results
 * are, with the labels of reply.h, and under `value_ids` which values of the source each of its
 * own names stands for. */
bool job_add_portable(Host *host, Job *job, const Reply *wish, Diag *d); /* to `load` */
bool job_add_pytorch(Host *host, Job *job, Diag *d);
bool job_add_original(Host *host, Job *job, Diag *d);
ValueList original_inputs(const Graph *graph, Arena *arena); /* those that it sends, in order */

/* For the forms. */
double job_seconds_for(const Host *host, const Graph *graph); /* that a compile may take */
void job_expect(Job *job, const char *label, int number);
void job_name_value(Job *job, const char *name, const Value *source);
/* By value id. What an op saves for a backward pass differs from device to device, so a later
 * result of a node counts only if it is used. */
const bool *job_comparable_values(Job *job);
