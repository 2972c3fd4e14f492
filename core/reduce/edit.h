/* edit.h: the surgery from which reduction strategies are made. A result is always a valid graph.
 */
#pragma once
#include "target/target.h"

typedef struct Edit {
    /* Unless this is given, the outputs stay, and so do the writes to inputs. */
    const ValueList *outputs;
    const bool *is_cut;   /* by value id: becomes an input that holds what the reference computed */
    Value *const *bypass; /* by value id: an earlier value of the same type that takes its place */
    bool makes_cuts_dense;     /* a cut value loses its strides */
    bool keeps_writes;         /* to inputs, even with other outputs */
    const Recording *recorded; /* unless NULL, the cut values are taken from this */
    /* By node id: control nodes that give way to their runs. So does any with a value inside that
     * the edit names. */
    const bool *is_opened;
    const RegionChange *in_regions;
} Edit;

/* What no output needs any more is dropped, and so are expectations. NULL, with the reason, when
 * the result would not be valid. A cut value behind an opaque op that cannot run is seeded. */
Graph *graph_edit(Host *host, const Graph *graph, const Edit *edit, Diag *d);

/* Its parts, for other kinds of edit. */
bool edit_check_bypasses(const Graph *graph, const Edit *edit, Diag *d);
/* A value that it leaves out is behind such an op, and gets the other's data. The caller owns it.
 */
bool edit_record(Host *host, const Graph *graph, const bool *is_cut, Recording *recorded, Diag *d);
Data edit_seeded_data(const Value *value, Diag *d);

/* merge.c */
/* Is it small, free of symbols, and compiled with the options of `model`? */
bool graph_can_merge(const Graph *graph, const Graph *model);
/* The names of the Nth graph, from 1, get the prefix partN_. */
Graph *graph_merge(Graph *const *graphs, int count, Diag *d);
