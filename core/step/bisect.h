/* bisect.h: which rewrite, or which layer of a foreign compiler, a failure comes from. */
#pragma once
#include "judge/verdict.h"
#include "step/search.h"

typedef struct Culprit {
    const char *pass; /* or the layer */
    const char *rule; /* or the part of the layer; may be NULL there */
    const char *subject;
    const Node *source;
    int number;        /* of the rewrite, for `goto`; 0 when it has none */
    const char *place; /* FILE:LINE, if the rule is the user's own code; else NULL */
} Culprit;

typedef struct Bisection {
    Arena arena;
    Host *host;
    Graph *graph;
    DiffOptions options;
    const Diff *diff; /* with nothing switched off */
    /* The first is the last to act. Any others are those that it fails only together with. */
    VEC(Culprit) culprits;
    const char *setting; /* Python that makes the failure go away, as tried; or NULL */
    int trials, skipped;
    Text note;
    /* Unless NULL, a trial is no compile of `graph`, which then only tells the layers. */
    Trial (*try_program)(struct Bisection *b, const Target *target);
    const void *program;
} Bisection;

/* Holds the side that `failing` blames against the reference. Without a failure there, it does
 * nothing. `b` borrows from `failing`, and needs bisection_free either way. */
bool bisect(Host *host, const Case *failing, Bisection *b, Diag *d);
/* Tells `diff` if the user's own code is to blame. It then borrows from `b`. */
void bisection_mark(const Bisection *b, Diff *diff);
void bisection_free(Bisection *b);

/* For the two kinds of search. */
Trial bisection_try(Bisection *b, Graph *graph, const Target *target, Diag *d);
bool bisect_rewrites(Bisection *b, Diag *d);
bool bisect_layers(Bisection *b, Diag *d);
