/* run_folder.h: the folder that `tgdb record` fills. docs/runs.md has its format. */
#pragma once
#include "io/load.h"
#include "judge/verdict.h"
#include "target/python/observer.h"

bool run_folder_is_one(const char *path); /* accepts NULL */
/* Refuses a folder that holds anything. Has the program log its values there. */
bool run_folder_begin(const char *path, CommandLine *line, Diag *d);
typedef void RulingDisplay(Text *out, const Ruling *ruling);
/* Adds the ruling, as JSON and as text, and the graph that has replayed its finding. What was
 * logged and not judged is first added to the ruling as unchecked. */
bool run_folder_finish(Host *host, const char *path, Ruling *ruling, RulingDisplay *display,
                       Diag *d);
/* Its manifest. That has `ruling`, `text` and `status` unless tgdb was killed. NULL on failure. */
json_t *run_folder_read(const char *path, Diag *d);
bool run_folder_has_graph(const char *path);
/* The graph of its finding. Runs what the program had added to the compiler, if that is needed. */
bool run_folder_load(Host *host, const char *path, const LoadOptions *options, Loaded *loaded,
                     Diag *d);
