/* prompt.h: reading commands until `quit` or the end of input: from a terminal through libedit, and
 * from a pipe line by line. */
#pragma once
#include "repl/session.h"

void prompt_run(Session *session);
