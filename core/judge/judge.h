/* judge.h: the verdict on one recording. Nothing here runs a target, so the judge cannot tell a
 * live program from a replay, or one compiler from another. assess.h asks for more recordings. */
#pragma once
#include "judge/guesses.h"

/* From the mildest to the worst. */
typedef enum { EXACT, NOISE, PRECISION, UNSURE, BUG, CRASH, VERDICT_COUNT } Verdict;

extern const char *const verdict_names[VERDICT_COUNT];

/* One recording, and what is known of it so far. */
typedef struct Assessment {
    const Target *target; /* that made it */
    Recording run;
    Verdict verdict;
    Finding finding;
    Finding outlier;  /* a result that is within its bounds, but outside the reference's spread */
    Finding blind;    /* a value that is grossly off, where its bounds are too wide to tell */
    Finding furthest; /* as in Judgement, and so are the next two */
    bool is_inexact, has_nonfinite;
    bool is_localised;
    Leniency leniency;
    bool *is_suspect;   /* by value id; lives in the recording's arena */
    const char *kernel; /* lives in the recording's arena */
    Text note;
} Assessment;

/* `truth` is the reference's own recording of the same graph. With NULL it is made only if needed,
 * and results that equal it are not passed at once. */
bool judge_recording(Host *host, const Recording *truth, Assessment *a, Diag *d);
/* Sets the verdict and the finding from the bounds alone. */
bool judge_values(Host *host, Assessment *a, Diag *d);
/* Finds the first result that is further from `truth` than the reference's spread, if one is. */
bool find_outlier(Host *host, const Recording *truth, const Recording *run, Finding *outlier,
                  Diag *d);

/* Makes the verdict `unsure`, where a size that comes from data differs. Clears `d`. */
bool excuse_tipped_size(Assessment *a, Diag *d);

bool graph_has_halves(const Graph *graph);
void assessment_add_note(Assessment *a, const char *format, ...) PRINTF_LIKE(2, 3);
void assessment_free(Assessment *a);
