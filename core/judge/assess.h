/* assess.h: one target against the reference. Where one recording leaves a doubt, this asks for
 * more, from the same target or from the one that it must agree with. */
#pragma once
#include "judge/judge.h"

/* Judges `a->run`, which its target has just made. */
bool assess(Host *host, const Recording *truth, Assessment *a, Diag *d);
