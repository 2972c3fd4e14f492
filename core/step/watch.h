/* watch.h: the rewrites that change a value by more than noise. */
#pragma once
#include "judge/bounds.h"
#include "target/stages.h"

typedef struct Change {
    int rewrite;
    Finding finding; /* expects what the value was before */
} Change;

typedef struct Changes {
    Arena arena;
    Change *items;
    int count, capacity;
} Changes;

/* Looks at the value after each pass, and searches those that change it. So a change that its own
 * pass takes back is missed. `changes` starts zeroed. */
bool watch_changes(const Stages *stages, Value *value, Changes *changes, Diag *d);
