/* search.h: binary search for the step at which something starts to fail. */
#pragma once
#include "base/diag.h"

typedef enum { TRIAL_PASSES, TRIAL_FAILS, TRIAL_CANNOT_RUN } Trial;

/* Tries the first `count` steps. A failure in `d` ends the search. */
typedef Trial TryPrefix(int count, void *context, Diag *d);

/* The longest prefix known to pass, and the shortest known to fail. They are neighbours, unless
 * those between them cannot be run. */
typedef struct Bracket {
    int passing, failing;
} Bracket;

Bracket search_prefixes(Bracket known, TryPrefix *try_prefix, void *context, Diag *d);
