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
    /* Sees each case as it is judged, while the program waits. May be NULL. */
    void (*hear_case)(const Case *one, void *context);
    void *context;
    bool may_compile_nothing;
    bool counts_repeats; /* of a call, which the prompt asks for, in the ruling */
} ProgramOptions;

/* Is it a Python script that is to be run and observed, rather than a dump to be imported? */
bool program_is_script(const char *path);
bool program_judge(Host *host, const ProgramOptions *options, Ruling *ruling, Diag *d);

/* The same a call at a time. The options and the ruling must outlast it. */
typedef struct Watch Watch;

Watch *watch_start(Host *host, const ProgramOptions *options, Ruling *ruling, Diag *d);
/* Lets the program go on until a case is judged, and then wait. False at its end, or a failure. */
bool watch_next_case(Watch *w, Diag *d);
const Reply *watch_message(const Watch *w);    /* of that case; its tensors are still lent */
const json_t *watch_functions(const Watch *w); /* under the prompt, a row for each */
json_t *watch_ask(Watch *w, const char *verb, Diag *d);
void watch_tell(Watch *w, const char *key, json_t *value); /* when it goes on; takes `value` */
/* That case with other options, into a ruling of its own. */
bool watch_judge_again(const Watch *w, const ProgramOptions *options, Ruling *ruling, Diag *d);
void watch_close(Watch *w); /* kills what is left of the program; accepts NULL */

/* For a process that wants its own verdicts, and is never stopped. The event "ruling" gets all that
 * was judged since the last one. */
typedef struct Service {
    void (*display)(Text *out, const Ruling *ruling);
    void (*announce)(const char *folder); /* the observer's; may be NULL */
    json_t *result;                       /* the event "result", if one came; the caller's */
    Text untold;                          /* a finding that the process did not live to ask for */
} Service;

bool program_serve(Host *host, const ProgramOptions *options, Service *service, Diag *d);
