/* random_graph.h: random graphs from the op table, for fuzzing. */
#pragma once
#include "target/target.h"

/* A graph that the reference can run. A seed gives the same one on every machine, for as long as
 * the op table stays as it is. */
Graph *graph_generate(Host *host, uint64_t seed, Diag *d);
