/* export.h: a graph to a file, in the format that the file's name asks for. */
#pragma once
#include "target/target.h"

/* That of the path's format; NULL for a program or a drawing, which cannot be read back. */
const char *export_graph_suffix(const char *path);
/* Only in a format that can be read back, and else as .tg. */
bool export_save(Host *host, Graph *graph, const char *path, Text *data_file, Diag *d);
/* A Python repro runs on the device of `target`. `data_file` receives the path of a second file, if
 * the data needs one. */
bool export_graph(Host *host, Graph *graph, const Target *target, const char *path, Text *data_file,
                  Diag *d);
