/* targets.h: the compilers and file formats that are reached through tgdb.target in Python. */
#pragma once
#include "target/target.h"

/* `format` is a name in scripts/python/tgdb/bridge/registry.py. */
bool python_write(Host *host, const char *format, Graph *graph, const char *path, Text *data_file,
                  Diag *d);
/* `expected` has each result, and after each its bounds. */
bool python_write_repro(Host *host, const Target *target, Graph *graph, Tensor *const *expected,
                        int count, const char *path, Text *data_file, Diag *d);
bool python_record_stages(Stages *stages, Diag *d);
OpaqueRunner python_opaque_runner(Host *host);
