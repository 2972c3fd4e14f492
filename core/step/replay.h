/* replay.h: a running program's failure, shown again by a graph that can be compiled at will.
 * Reduction and bisection need that, and a replay counts only once it has shown the same failure.
 */
#pragma once
#include "judge/verdict.h"

/* Sets the case's `replayed`, if some graph shows its failure. The case keeps its own graph, and
 * learns from the replay at which node of a kernel the failure starts. */
bool replay_case(Host *host, Case *failing, Diag *d);
/* What reduction and bisection start from: the worst case or its replay. NULL for a finding in a
 * program that no graph shows. */
const Case *replay_of(const Ruling *ruling);
