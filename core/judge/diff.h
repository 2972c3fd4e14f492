/* diff.h: the verdict on one target against another, and where the trouble starts. */
#pragma once
#include "judge/judge.h"

typedef struct DiffOptions {
    Target on, against;
    bool skips_localising; /* and the remarks */
    bool is_strict;        /* `precision` will be a finding */
    bool profiles;         /* fills the diff's profile */
    bool has_tolerance;    /* the user's own decides, on the results alone */
    double rtol, atol;
    Recording *recorded; /* unless NULL, the recording of `on`, which the diff takes over */
    int runs;            /* of a target that passes, to see whether it varies; 0 is 1 */
} DiffOptions;

typedef struct Diff {
    Verdict verdict;
    Target on, against;
    const char *side;   /* the name of the target at fault, "both", or NULL */
    const char *upheld; /* the other one, if the reference agrees with it */
    const Node *node;   /* the first source node that is wrong, or NULL */
    const char *kernel; /* that computes it, or NULL */
    /* Against the reference for a bug; for noise, the largest difference between the two sides. */
    Finding finding;
    bool has_other;
    Number other; /* the finding's element on the upheld side */
    Crash crash;
    Leniency leniency;      /* of a pass */
    const char *varying;    /* the name of a target whose results differ from run to run, or NULL */
    const Value *nonfinite; /* the first NaN or infinity behind one in the results, or NULL */
    bool is_nan, is_nonfinite_in_truth;
    const char *nonfinite_kernel;
    Graph *kernel_alone;      /* of a foreign compiler's finding, as localise.h has it; or NULL */
    int kernel_count;         /* whose results the `on` side showed */
    Profile profile;          /* of the worse side */
    VEC(Unchecked) unchecked; /* by either side; in the profile's arena */
    Text note;
    Text rules; /* of the `on` side; see Recording */
    /* For display, once bisection has blamed the user's own code; else NULL. Borrowed. */
    const char *users_layer, *users_rule;
} Diff;

/* `diff` points into `graph` and into itself, and needs diff_free whether or not this succeeds. */
bool diff_targets(Host *host, Graph *graph, const DiffOptions *options, Diff *diff, Diag *d);
void diff_move(Diff *to, const Diff *from); /* `from` then needs no diff_free */
void diff_free(Diff *diff);
const char *diff_node_name(const Diff *diff); /* NULL without a node */
