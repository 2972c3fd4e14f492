/* replay.h: a running program's failure, shown again by a graph that can be compiled at will.
 * Reduction and bisection need that, and a replay counts only once it has shown the same failure.
 */
#pragma once
#include "judge/verdict.h"

/* Gives the case the graph and the diff of such a replay, and sets `is_replayed`, if there is one.
 */
bool replay_case(Host *host, Case *failing, Diag *d);
