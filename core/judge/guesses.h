/* guesses.h: buffers of a foreign compiler's that may have been taken for the wrong value.
 *
 * Such a buffer is outside the value's bounds, and so is the right buffer of a wrong kernel. What
 * tells them apart is whether the values after it were computed from it. */
#pragma once
#include "judge/bounds.h"

/* As check_bounds, but drops what turns out to have been taken for the wrong value. */
bool check_sure_values(Host *host, Recording *run, Judgement *j, Diag *d);
