/* assess.h: one target against the reference: one half of a diff. */
#pragma once
#include "debug/diff.h"

typedef struct Assessment {
    const Target *target;
    Run run;
    Verdict verdict;
    Finding finding;
    const char *kernel; /* lives in the run's arena */
    Text note;
} Assessment;

/* `truth` is the reference's own run. */
bool assess(Host *host, Graph *graph, const Run *truth, Assessment *a, Diag *d);
/* Sets the verdict and the finding of a run that has results, from the bounds alone. */
bool weigh(Host *host, const Graph *graph, Assessment *a, Diag *d);
/* Looks inside the kernel of a finding for the first value that is wrong. */
bool localise(Host *host, Graph *graph, Assessment *a, Diag *d);
void assessment_free(Assessment *a);
