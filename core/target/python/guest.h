/* guest.h: compilers and file formats that are reached through tgdb.target in Python. They get a
 * portable graph, in the ops that they take, and need no PyTorch. */
#pragma once
#include "target/target.h"

/* `format` is a name that scripts/python/tgdb/bridge/guests.py knows. */
bool guest_write(Host *host, const char *format, Graph *graph, const char *path, Text *data_file,
                 Diag *d);
