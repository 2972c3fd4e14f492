/* verdict.h: the verdict on all that the user named, with what was not checked and the exit status.
 * Every command, the prompt and Lua get theirs from here, so that a pass always means "checked". */
#pragma once
#include "base/json.h"
#include "judge/diff.h"

enum { STATUS_CLEAN = 0, STATUS_FINDING = 1, STATUS_CANNOT_TELL = 125 };

/* Where in a running program a recording was made. */
typedef struct Site {
    const char *function; /* NULL if there is no program */
    int call;             /* from 1 */
    const char *phase;    /* "forward" or "backward" */
    const char *source;   /* FILE:LINE in the user's own code, or NULL */
    int rank;             /* in a distributed run; else -1 */
    const char *backend;  /* of torch.compile, unless that is Inductor; else NULL */
} Site;

/* One graph, and its diff. */
typedef struct Case {
    Graph *graph; /* NULL for a failure of a running program that no graph holds */
    const char *label;
    int number;
    DiffOptions options;
    Site site;
    const char *layer; /* of the compiler, where the way of finding it has told that; else NULL */
    const char *nonfinite_source; /* of the diff's first NaN; borrowed until ruling_add */
    json_t *saved;                /* what the program has left for a repro, or NULL */
    Graph *replay;                /* the call with its symbols and random ops, or NULL */
    Graph *forward;               /* the same of the forward pass before a backward one, or NULL */
    json_t *message;              /* the header of the program's message about a finding, or NULL */
    struct Case *replayed;        /* a graph that shows the same failure when compiled, or NULL */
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
    int only_logged; /* calls, by `record` */
    bool is_of_program;
    json_t *process; /* the greeting of the program's last Python process before a finding */
    /* The program's first NaN, or without one its first infinity. `node` is NULL if it had none. */
    struct {
        Site site;
        const char *node, *kernel;
        bool is_nan, is_uncompiled_too;
    } nonfinite;
} Ruling;

/* Judges a graph and adds the case. */
bool ruling_judge(Ruling *ruling, Host *host, const Case *subject, Diag *d);
/* A copy of `subject` that holds a reference to its graph, for ruling_add. */
Case *case_new(const Case *subject);
void case_free(Case *one);
/* A shallow copy of its diff for display, whose `side` is the layer or the backend at fault. */
Diff case_blamed(const Case *one);
/* Takes over a case whose diff is filled. Of the cases with one number, only the worst is kept, and
 * true says that this is it. */
bool ruling_add(Ruling *ruling, Case *one);
/* The same pair is listed once. */
void ruling_add_unchecked(Ruling *ruling, const char *what, const char *why);
/* The worst finding; without one, `unsure` if anything is unchecked. */
Verdict ruling_verdict(const Ruling *ruling);
bool ruling_has_finding(const Ruling *ruling);
int ruling_status(const Ruling *ruling);
void ruling_free(Ruling *ruling);

int verdict_status(Verdict verdict, bool is_strict);
