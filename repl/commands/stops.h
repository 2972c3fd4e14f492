/* stops.h: the moves through a running program, and where it stops. */
#pragma once
#include "repl/commands.h"

/* Do the moves go by kernels? They go by rewrites while the cursor is among the passes. */
bool stops_are_moved_by_kernels(const Session *session);
bool stops_run(Invocation *call);
bool stops_continue(Invocation *call, int direction);
/* By so many kernels, on into later calls. */
bool stops_move(Invocation *call, int count);
bool stops_finish(Invocation *call);        /* goes to this call's last kernel */
bool stops_judge_changes(Invocation *call); /* makes the call again, and shows its verdict */
