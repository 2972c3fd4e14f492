/* stages.h: the record of one compile, for stepping through. tgdb's own passes and a foreign
 * compiler's have the same interface. */
#pragma once
#include "base/json.h"
#include "target/target.h"

enum { BEFORE_ALL_PASSES = -1 };

/* After `rewrites` rewrites, as `pass` shows it. */
typedef struct Place {
    int pass, rewrites;
} Place;

typedef struct StagePass {
    const char *name, *summary;
} StagePass;

typedef struct StageKernel {
    const char *name, *source;
    VEC(const Node *) sources;
    const json_t *details; /* of a foreign one: the fields of Kernel in target.py; else NULL */
} StageKernel;

struct Stages {
    /* Set before a TargetKind's record_stages fills the rest. */
    Host *host;
    Target target;
    Graph *source;      /* borrowed */
    const bool *probed; /* by value id: to be kept in memory, if it can do that; may be NULL */

    Arena arena;
    VEC(StagePass) passes; /* each with a name of its own */
    VEC(Rewrite) log;      /* `pass` is a place among those */
    VEC(StageKernel) kernels;
    int *kernel_of;        /* by source node id: 1 + the kernel that stands for it, or 0 */
    int first_kernel_pass; /* from it on, rewrites are of kernels; past the last if none is */
    bool marks_lines; /* a kernel's line that computes a source node ends in "; // NAME" or "  #
                         NAME" */

    /* Prints the program after some pass, or with `node`, just what has come of that. */
    bool (*list)(const Stages *stages, Place place, const Node *node, Text *out, Diag *d);
    /* A source value after so many rewrites. NULL if it cannot be had; `crash` may say why. */
    Tensor *(*value_after)(const Stages *stages, int rewrites, const Value *value, Crash *crash);
    /* The program after some pass, as a graph. NULL for a compiler whose programs are just text. */
    Lowering *(*lowering_at)(const Stages *stages, Place place, Diag *d);

    Lowering *lowering; /* after the last pass, where there is a `lowering_at` */
    json_t
        *record; /* else what bridge/stages.py gives, where a source node's lines end in "# NAME" */
};

/* `stages` needs stages_free only if this succeeds. */
bool stages_record(Stages *stages, Diag *d);
void stages_free(Stages *stages); /* keeps what was set before recording */

bool stages_find_pass(const Stages *stages, const char *name, int *pass, Diag *d);
/* By its name, its number, or a node that it computes. */
const StageKernel *stages_find_kernel(const Stages *stages, const char *name, Diag *d);
const StageKernel *stages_kernel_of(const Stages *stages, const Node *node); /* or NULL */
bool stage_kernel_computes(const StageKernel *kernel, const Node *node);
bool stages_is_optional(const Stages *stages, int rewrite); /* of a foreign compiler, from 1 */
int stages_rewrites_through(const Stages *stages, int pass);
/* As the `list` of a Stages, and also before all passes. */
bool stages_list(const Stages *stages, Place place, const Node *node, Text *out, Diag *d);

/* For a `value_after`: the value in a run of the source on `target`. */
Tensor *stages_value_on(const Stages *stages, const Target *target, const Value *value,
                        Crash *crash);
