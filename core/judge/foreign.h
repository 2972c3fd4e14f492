/* foreign.h: what judging needs besides, for a compiler that is not tgdb's own. */
#pragma once
#include "judge/assess.h"

/* Sets the finding if an output shares memory with something else than in the reference. */
void check_aliasing(const Graph *graph, Assessment *a);
/* For a run that shows only some of its values, all within the worst-case bounds: if its results
 * lie outside the reference's spread, runs again with every value in view, and judges that. A guest
 * shows nothing inside, so it also gets that run where the bounds on its results are wide. */
bool check_spread(Host *host, Graph *graph, const Recording *truth, Assessment *a, Diag *d);
/* Turns a bug or a crash into `unsure` when the target's own yardstick, eager, does the same. */
bool ask_second_opinion(Host *host, Graph *graph, Assessment *a, Diag *d);
