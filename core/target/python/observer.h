/* observer.h: a user's program, run so that each of its Python processes reports its compiled
 * calls. scripts/python/tgdb/live/ is the other half. A process waits for the answer to each
 * message, and until then lends the tensors that come with it. */
#pragma once
#include "target/python/reply.h"
#include "target/target.h"

typedef struct CommandLine {
    const char *const *words; /* the command; or a script and its arguments */
    int word_count;
    bool is_script;
    bool is_tgdbs_own; /* its output is no result, and goes to standard error */
    bool is_muted;     /* it has no input, and its output goes nowhere */
    bool ignores_interrupts;
    json_t *settings;    /* borrowed; the fields of Settings in link.py */
    const char *library; /* the bytes of summary.so, for a program that is recorded; else NULL */
    size_t library_size;
} CommandLine;

#define OBSERVER_UNKNOWN_DEATH "the death of its process"

typedef struct Observer Observer;

bool observer_write_package(const char *folder, Diag *d); /* Python's `tgdb`, into that folder */

/* With a count of 0, the first word is only a name. It starts nothing, and hears the process that
 * has started tgdb. That must be told the observer's folder. */
Observer *observer_start(Host *host, const CommandLine *line, Diag *d);
const char *observer_folder(const Observer *observer);
/* Fills a zeroed `message`. False once the program has ended, or on a failure. A process that dies
 * or hangs in a compiler's hands gives the event "crash", as one that raises there does. */
bool observer_next(Observer *observer, Reply *message, Diag *d);
/* Asks the sender of the last message, which goes on waiting. NULL after a failure. */
json_t *observer_ask(Observer *observer, const char *verb, Diag *d);
/* To the same. `more` is borrowed, and may be NULL. */
void observer_answer(Observer *observer, bool stops, json_t *more);
/* How the program has ended, as "exit status 3"; NULL for status 0. */
const char *observer_ending(const Observer *observer);
void observer_close(Observer *observer); /* kills whatever is left of the program; accepts NULL */
