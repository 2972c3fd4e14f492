/* crashes.h: what to do next after a crash, and tgdb's own last words. */
#pragma once
#include "repl/subject.h"

/* Adds `debugger`, the command that meets the crash again in gdb; and if it was in tgdb's own pass,
 * `saved`, a copy of the graph. They go to `report`, and without --json to the output. */
void crash_advise(Invocation *call, const Subject *subject, const Graph *graph, const char *target,
                  const Crash *crash, json_t *report);
/* For a running program: adds `saved`, the graph with the inputs of the call, if there is one. */
void crash_save_inputs(Invocation *call, const Graph *graph, json_t *report);
void crash_watch_own_process(void);
