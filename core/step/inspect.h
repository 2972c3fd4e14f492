/* inspect.h: running a graph for its results and expectations, and reading values out of it. */
#pragma once
#include "judge/bounds.h"
#include "step/snapshot.h"
#include "target/python/reply.h"

/* Where the names in an expression come from. */
typedef struct Scope {
    const Target *target;
    Graph *graph;
    /* Names that the graph lacks are of this foreign compiler, after so many rewrites. May be NULL.
     */
    const Target *staged;
    int rewrites;
    Snapshots *snapshots; /* may be NULL */
    /* Unless NULL, the values come from this call, and no target is run. */
    const Recording *recorded;
    const Reply *message; /* of that call, which also lends its buffers by their own names */
} Scope;

typedef struct Outcome {
    Target target;
    Recording run;
    Finding *expectations; /* one each; `comparison.wrong` tells. NULL after a crash */
    bool has_failed;       /* by a crash or an expectation */
} Outcome;

/* `outcome->run` needs recording_free whether or not this succeeds. A run that trips over the
 * graph's own data, as the reference would, is a failure and not a crash. */
bool inspect_run(Host *host, const Target *target, Graph *graph, Outcome *outcome, Diag *d);

/* Evaluates an expression over the graph's values as `target` computes them. The ops in the
 * expression itself run on the reference. Its results are the outputs of `*expression` and
 * `results`. */
bool inspect_expression(Host *host, const Scope *scope, const char *text, Graph **expression,
                        Recording *results, Diag *d);
