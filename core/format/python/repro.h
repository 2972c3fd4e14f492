/* repro.h: a graph as one Python file that fails while torch.compile and eager disagree on it. */
#pragma once
#include "ir/graph.h"

typedef struct Tolerance {
    double rtol, atol; /* both 0 demand the same bits */
} Tolerance;

/* `tolerances` are by value id, for the outputs and the input storages. Large data goes to a file
 * beside `path`, whose path `data_file` receives. `setup` is as for bridge_use_setup. */
bool repro_write(const Graph *graph, const char *path, const char *device, const char *setup,
                 const Tolerance *tolerances, Text *data_file, Diag *d);
