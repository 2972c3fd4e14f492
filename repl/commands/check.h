/* check.h: what the Python package asks of the program. */
#pragma once
#include "repl/session.h"

/* For `tgdb --serve`, which scripts/python/tgdb/live/server.py starts. It prints its version and
 * the observer's folder, and judges for its parent until that has ended. */
void serve_parent(Session *session, Diag *d);
