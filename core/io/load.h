/* load.h: graphs from a path, in whichever format it is. A .py file is run, and may give several.
 */
#pragma once
#include "format/tg/tg.h"
#include "target/target.h"

typedef struct LoadOptions {
    const char *const *settings; /* "n=64" */
    int setting_count;
    const char *const *arguments; /* for a script */
    int argument_count;
    int number;          /* of the graph that is wanted, from 1; 0 when the user has not said */
    Tensor *const *lent; /* see ReadOptions */
    int lent_count;
    const int *path;
    int path_length;
} LoadOptions;

typedef struct LoadedGraph {
    Graph *graph;
    const char *label;
    int number;
} LoadedGraph;

typedef struct Loaded {
    Arena arena;
    VEC(LoadedGraph) graphs; /* at least one */
    VEC(Unchecked) left_out; /* until each graph has been told */
} Loaded;

/* All the graphs, or the one that the options ask for. `loaded` needs loaded_free either way. */
bool load_graphs(Host *host, const char *path, const LoadOptions *options, Loaded *loaded, Diag *d);
void loaded_free(Loaded *loaded);
/* Of several the first, with a note that lists them. */
Graph *load_graph(Host *host, const char *path, const LoadOptions *options, Diag *d);
void loaded_note_choice(const Host *host, const Loaded *loaded, int place);
Graph *load_text(Host *host, const Text *text, const char *path, const LoadOptions *options,
                 Diag *d);

bool script_uses_jax(const char *path); /* and not PyTorch, by its imports */

/* The target that `name` asks for; without a name, the graph's own, or else `otherwise`. */
bool choose_target(const Graph *graph, const char *name, const char *otherwise, Target *target,
                   Diag *d);
