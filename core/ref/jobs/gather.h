/* gather.h: the job that picks elements by their indices. An item is `span` elements. */
#pragma once
#include "ref/jobs/view.h"

typedef struct Gather {
    Space space;
    int64_t span;
    int rank;
    int64_t shape[MAX_RANK];
    View source; /* over `shape` */
    View result;
    bool is_bool;
    int64_t *has_failed; /* set if an index is out of range */
    View indices[MAX_RANK];
} Gather;

void gather_item(const Gather *job, int64_t item);
