/* fault.h: where in generated C a kernel died, or was when its time ran out. */
#pragma once
#include "target/builtin/execute.h"

/* In a worker: OpenMP exits when it gets no memory or no thread, and this makes that a mishap. */
void fault_watch_exits(void);
/* In a worker: calls the kernel, and leaves in its Activity where a fatal signal found it. */
void fault_watch(const Execution *x, void (*kernel)(const Word *));
/* In the parent: gives the crash its line, and that line's node. Needs addr2line. */
void fault_locate(const Activity *activity, const Plan *plan, const Graph *graph, Crash *crash);
