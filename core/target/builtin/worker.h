/* worker.h: running plans in other processes. The parent answers a child's requests for inputs and
 * opaque nodes, times it, and turns its death into a crash. */
#pragma once
#include "target/builtin/execute.h"

/* In this process: inputs from `graph`, opaque nodes from the host. */
typedef struct LocalPeer {
    Host *host;
    const Graph *graph;
    const Plan *plan; /* that the child runs, or NULL */
} LocalPeer;

Peer peer_local(LocalPeer *local);
Peer peer_remote(Wire *parent);

/* A child's last words on one job. */
void worker_answer_run(Wire *parent, const Recording *run, const Diag *d);
void worker_answer_plan(Wire *parent, const Plan *plan);

/* Serves `child` until it answers with a run, or with a plan if `plan` is given. One that dies or
 * hangs is stopped, and leaves a crash in `run`. */
bool worker_await(LocalPeer *local, Child *child, Recording *run, Plan *plan, Diag *d);
/* Runs a plan in the device's worker, which is started if need be and replaced after a crash. */
bool worker_execute(LocalPeer *local, Device device, const Plan *plan, Recording *run, Diag *d);
const Backend *backend_for(Device device);

/* Runs a job that gives text in a fork of its own. Its death or its hanging is a failure. */
typedef bool TextJob(const void *argument, Text *result, Diag *d);
bool worker_isolate(Host *host, TextJob *job, const void *argument, Text *result, Diag *d);
