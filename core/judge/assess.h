/* assess.h: one target against the reference: one half of a diff. */
#pragma once
#include "judge/diff.h"

typedef struct Assessment {
    const Target *target;
    Recording run;
    Verdict verdict;
    Finding finding;
    bool is_localised;
    Leniency leniency;
    bool *is_suspect;   /* by value id; lives in the run's arena */
    const char *kernel; /* lives in the run's arena */
    Text note;
} Assessment;

/* `truth` is the reference's own run. */
bool assess(Host *host, Graph *graph, const Recording *truth, Assessment *a, Diag *d);
/* As judge, but drops from the run what turns out to have been taken for the wrong value. */
bool judge_what_is_sure(Host *host, const Graph *graph, Recording *run, Judgement *j, Diag *d);
/* Sets the verdict and the finding of a run that has results, from the bounds alone. */
bool weigh(Host *host, const Graph *graph, Assessment *a, Diag *d);

bool graph_has_halves(const Graph *graph);
void assessment_free(Assessment *a);
