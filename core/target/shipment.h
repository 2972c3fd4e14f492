/* shipment.h: a graph on its way to the PyTorch worker, and the worker's reply. */
#pragma once
#include "target/bridge.h"

typedef struct Shipment {
    /* Set by the caller. */
    const Graph *graph;
    const Target *target;
    bool *shown; /* by value id: returned besides the outputs; may be NULL */
    bool captures;

    Arena arena;
    VEC(Tensor *) data;
    VEC(const Value *) storages; /* whose data that is */
    Reply reply;
} Shipment;

/* `extra` holds the job's own arguments, and is released. It may be NULL. */
bool shipment_send(Host *host, Shipment *s, const char *job, json_t *extra, Diag *d);
/* Fills `run` if the job has raised or died. */
bool shipment_has_crashed(Host *host, const Shipment *s, Run *run);
/* Sends it, and takes a crash for a failure. `doing` completes "... crashed while". */
bool shipment_ask(Host *host, Shipment *s, const char *job, json_t *extra, const char *doing,
                  Diag *d);
void shipment_free(Shipment *s);

const char *torch_device(const Target *target);
/* A graph's options are for its own target, on either device. */
bool graph_options_apply(const Graph *graph, const Target *target);
json_t *switch_as_json(const Switch *off); /* null for NULL */
