/* shrink.h: the edits that keep a graph's ops, and change its sizes, dtypes, data and options. */
#pragma once
#include "target/target.h"

/* What becomes of one input. It no longer shares a storage, but keeps the order of its dims. */
typedef struct InputChange {
    Layout window; /* picks the elements that stay from the row-major old ones */
    DType dtype;
    Arg fill;        /* a number for every element, or none */
    bool is_rounded; /* to whole numbers */
} InputChange;

typedef struct Shrink {
    const InputChange *const *inputs; /* by value id; NULL for one that stays */
    int64_t old_size, new_size;       /* replaced in the ops' lists of integers, if they differ */
    bool makes_static;                /* symbolic sizes become their present values */
    const char *dropped_option;
} Shrink;

InputChange input_unchanged(const Value *input);
Tensor *input_changed_data(const Tensor *old, const InputChange *change, Diag *d);

/* Expectations are dropped. NULL, with the reason, when the result would not be valid. */
Graph *graph_shrink(Host *host, const Graph *graph, const Shrink *shrink, Diag *d);
