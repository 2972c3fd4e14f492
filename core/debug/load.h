/* load.h: a graph from a path, in whichever format it is. */
#pragma once
#include "format/tg.h"
#include "target/target.h"

typedef struct LoadOptions {
    const char *const *settings; /* "n=64" */
    int setting_count;
} LoadOptions;

Graph *load_graph(Host *host, const char *path, const LoadOptions *options, Diag *d);
Graph *load_text(Host *host, const Text *text, const char *path, const LoadOptions *options,
                 Diag *d);
/* The target that `name` asks for; without a name, the graph's own, or else `otherwise`. */
bool choose_target(const Graph *graph, const char *name, const char *otherwise, Target *target,
                   Diag *d);
