/* program.h: a running program as the source of recordings, each judged while the program waits. */
#pragma once
#include "judge/verdict.h"
#include "target/python/observer.h"

typedef struct ProgramOptions {
    CommandLine command;
    /* Without a kind in `on`, each call is judged as its own compiler ran it. So it is if `on`
     * names that compiler; else the call's graph is run on `on`. */
    DiffOptions diff;
    bool keeps_going; /* after a finding */
    int most_calls;   /* unless 0, the program is stopped when it starts one more */
    bool saves;       /* asks the program for what a repro of a finding needs */
    /* Is told when the judge starts on a call, and with NULL when the program goes on. May be NULL.
     */
    void (*show_progress)(const Ruling *ruling);
} ProgramOptions;

/* Is it a Python script that is to be run and observed, rather than a dump to be imported? */
bool program_is_script(const char *path);
bool program_judge(Host *host, const ProgramOptions *options, Ruling *ruling, Diag *d);

/* For a process that wants its own verdicts, and is never stopped. The event "ruling" gets all that
 * was judged since the last one. */
typedef struct Service {
    void (*display)(Text *out, const Ruling *ruling);
    void (*announce)(const char *folder); /* the observer's; may be NULL */
    json_t *result;                       /* the event "result", if one came; the caller's */
    Text untold;                          /* a finding that the process did not live to ask for */
} Service;

bool program_serve(Host *host, const ProgramOptions *options, Service *service, Diag *d);
