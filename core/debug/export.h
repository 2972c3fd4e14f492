/* export.h: a graph to a file, in the format that the file's name asks for: .tg or .py. */
#pragma once
#include "target/target.h"

/* A Python repro runs on the device of `target`. `data_file` receives the path of a second file, if
 * the data needs one. */
bool export_graph(Host *host, const Graph *graph, const Target *target, const char *path,
                  Text *data_file, Diag *d);
