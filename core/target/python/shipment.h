/* shipment.h: a graph on its way to the Python worker, and the worker's reply. */
#pragma once
#include "target/python/bridge.h"

struct Shipment {
    /* Set by the caller. */
    const Graph *graph;
    const Target *target;
    const bool *shown; /* by value id: returned besides the outputs; may be NULL */
    bool captures;

    Arena arena;
    VEC(Tensor *) data;
    VEC(const Value *) storages; /* whose data that is */
    Lowering *portable;          /* what a guest gets in place of the graph */
    bool *is_respelt;            /* as in Recording */
    Reply reply;
};

/* `extra` holds the job's own arguments, and is released. It may be NULL. */
bool shipment_send(Host *host, Shipment *s, const char *job, json_t *extra, Diag *d);
/* Fills `run` if the job has raised or died. */
bool shipment_has_crashed(Host *host, const Shipment *s, Recording *run);
/* Sends it, and takes a crash for a failure. `doing` completes "... crashed while". */
bool shipment_ask(Host *host, Shipment *s, const char *job, json_t *extra, const char *doing,
                  Diag *d);
void shipment_free(Shipment *s);
const Node *shipment_node_named(const Shipment *s, const char *name); /* or NULL */
json_t *request_for(const Target *target, const char *job);           /* one that needs no graph */

bool torch_pack(Host *host, Shipment *s, json_t *request, Diag *d);
const char *torch_device(const Target *target);
/* A graph's options are for its own target, on either device. */
bool graph_options_apply(const Graph *graph, const Target *target);
