/* verdict.h: the verdict on all that the user named, with what was not checked and the exit status.
 * Every command, the prompt and Lua get theirs from here, so that a pass always means "checked". */
#pragma once
#include "judge/diff.h"

enum { STATUS_CLEAN = 0, STATUS_FINDING = 1, STATUS_CANNOT_TELL = 125 };

/* One graph, and its diff. */
typedef struct Case {
    Graph *graph;
    const char *label;
    int number;
    DiffOptions options;
    Diff diff;
} Case;

/* Start zeroed, but for `is_strict`. */
typedef struct Ruling {
    bool is_strict; /* `precision` is a finding */
    Arena arena;
    VEC(Case *) cases;
    Case *worst; /* the first with the worst verdict; NULL if nothing was judged */
    VEC(Unchecked) unchecked;
    struct {
        int functions, calls, kernels;
    } checked;
} Ruling;

/* Adds a copy of `subject` with its diff filled, which takes a reference to its graph. */
bool ruling_judge(Ruling *ruling, Host *host, const Case *subject, Diag *d);
/* The same pair is listed once. */
void ruling_add_unchecked(Ruling *ruling, const char *what, const char *why);
/* The worst finding; without one, `unsure` if anything is unchecked. */
Verdict ruling_verdict(const Ruling *ruling);
bool ruling_has_finding(const Ruling *ruling);
int ruling_status(const Ruling *ruling);
void ruling_free(Ruling *ruling);

int verdict_status(Verdict verdict, bool is_strict);
