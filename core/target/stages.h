/* stages.h: the record of one compile by a foreign compiler, for stepping through. */
#pragma once
#include "target/target.h"

typedef struct StageKernel {
    const char *name, *source;
    VEC(const Node *) sources;
} StageKernel;

struct Stages {
    Arena arena;
    VEC(const char *) passes; /* each has at least one rewrite, and a name of its own */
    VEC(Rewrite) log;         /* `pass` is a place among those */
    /* The program after each rewrite. A line that comes from a source node ends in "# NAME". */
    VEC(const char *) texts;
    VEC(StageKernel) kernels;
};
