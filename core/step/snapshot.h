/* snapshot.h: all the values of a graph on one target, kept so that a look at one needs no run. */
#pragma once
#include "target/target.h"

typedef struct Snapshot {
    Graph *graph; /* NULL for none */
    char target[sizeof((Target){0}).name];
    int hook_changes;
    Recording stored; /* what the program holds in memory anyway */
    Recording
        opened; /* the rest, from a run that stores everything; empty if that changed the results */
} Snapshot;

/* Those of the last few targets. Start zeroed. */
typedef struct Snapshots {
    Snapshot items[4];
    int next;
} Snapshots;

/* Takes it anew. A graph that is too large or crashes leaves an empty one. */
bool snapshots_take(Snapshots *all, Host *host, const Target *target, Graph *graph, Diag *d);
/* A new reference, or NULL if the snapshot lacks it. Takes one if there is none for these. */
Tensor *snapshots_find(Snapshots *all, Host *host, const Target *target, const Value *value,
                       Diag *d);
/* Are the results of `run` others than those in the snapshot, if there is one? */
bool snapshots_disagree(Snapshots *all, const Target *target, const Recording *run);
void snapshots_free(Snapshots *all);
