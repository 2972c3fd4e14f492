/* random_graph.h: random graphs from the op table, for fuzzing. */
#pragma once
#include "target/target.h"

/* A graph that the reference can run. A seed gives the same one on every machine, for as long as
 * the op table stays as it is. */
Graph *graph_generate(Host *host, uint64_t seed, Diag *d);

typedef struct Extension {
    const Graph *start; /* the ops go on from its first output */
    int op_count;
    uint64_t turn; /* picks the first op, so that a run of turns goes through the whole table */
} Extension;

/* `result` is NULL if the reference cannot run what was drawn. */
bool graph_extend(Host *host, uint64_t seed, const Extension *extension, Graph **result, Diag *d);
