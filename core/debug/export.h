/* export.h: a graph to a file, in the format that the file's name asks for: .tg, .py, .c, .cu or
 * .dot. */
#pragma once
#include "target/target.h"

bool export_is_program(const char *path);
/* A Python repro runs on the device of `target`. `data_file` receives the path of a second file, if
 * the data needs one. */
bool export_graph(Host *host, Graph *graph, const Target *target, const char *path, Text *data_file,
                  Diag *d);
