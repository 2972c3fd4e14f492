/* child.h: a forked process that may crash or hang without taking this one along.
 * It has its own process group, so Ctrl-C reaches only the parent, and it dies with the parent. */
#pragma once
#include "base/mishap.h"
#include "base/text.h"
#include "base/wire.h"
#include <sys/types.h>

/* What a child is doing, in memory that the parent can still read after a crash. */
typedef struct Activity {
    int64_t ticks;   /* each change restarts the parent's timeout */
    int64_t step;    /* what the child is at, in the caller's own numbering; -1 for nothing */
    bool is_patient; /* slow by nature, such as a compiler: gets far more than the timeout */
    char label[128];
    char death_note[128]; /* from a signal handler, on why it is dying */
    int rewrite;          /* the number of the one that it is making, and its rule; or 0 */
    char rule[96];
    char library[1024]; /* that it is calling, and the offsets in it at which a signal found it */
    uintptr_t frames[8];
    int frame_count;
    char mishap[MISHAP_BYTES]; /* that has ended it */
} Activity;

typedef struct Child {
    pid_t pid; /* 0 when there is none */
    Wire wire;
    Activity *activity;
} Child;

typedef enum { CHILD_ANSWERED, CHILD_DIED, CHILD_HUNG, CHILD_INTERRUPTED } ChildState;

/* How a child ended. */
typedef struct ChildEnd {
    ChildState state;
    Activity activity;
    char cause[64];  /* "SIGSEGV", "exit status 3", "timeout" */
    bool was_killed; /* from outside */
} ChildEnd;

typedef void ChildMain(Wire *parent, void *context);

/* `child` must stay at its address until child_stop. */
bool child_start(Child *child, ChildMain *main, void *context, Diag *d);
/* Waits for input on the wire. The clock stands still while a debugger traces the child. */
ChildState child_wait(Child *child, double timeout_seconds);
/* Reaps the child and its process group, killing what is left. Accepts one that never started. */
ChildEnd child_stop(Child *child, ChildState why);
/* False, with a mishap, if it ended for want of something or was killed; or after Ctrl-C. */
bool child_is_to_blame(const ChildEnd *end, const char *who, Diag *d);
/* Sends SIGALRM to one that hangs, and gives it a moment to note where it is. */
void child_ask_whereabouts(const Child *child);
bool child_is_alive(const Child *child);
/* Closes the wire, and gives the child so long to end by itself before it is stopped. */
void child_hang_up(Child *child, double seconds);
/* For a child that has children of its own: it times and stops them as the main process does, and
 * takes SIGINT as an interrupt. */
void child_act_as_main(void);

/* Called by code that may be in a child; harmless elsewhere. */
void activity_set(int64_t step, bool is_patient, const char *label);
Activity *activity_of_this_process(void); /* NULL unless it is a child */
void activity_set_rewrite(int number, const char *rule, int64_t step);
void activity_explain(const char *cause, const char *subject); /* safe in a signal handler */

/* Runs a program to its end, and collects what it prints. `status` is its exit status, or 128 plus
 * the signal, or -1 after a timeout (0: none). Fails if it cannot start, or on Ctrl-C. */
bool program_run(char *const argv[], double timeout_seconds, Text *output, int *status, Diag *d);
/* The same with `settings`, each NAME=VALUE and then NULL, in its environment. */
bool program_run_with(char *const argv[], char *const settings[], double timeout_seconds,
                      Text *output, int *status, Diag *d);

const char *signal_name(int number); /* "SIGSEGV"; glibc 2.28 has no call for it */
bool process_fail_to_start(int error, Diag *d);
void process_await_end(pid_t pid, double seconds); /* of a child, which stays to be reaped */
int process_kill_and_reap(pid_t pid);              /* with its group; gives the status of waitpid */
int process_core_count(void);                      /* that it may use */

/* The time that counts toward a timeout. None passes while a debugger holds this process, or traces
 * the one that is waited for. */
typedef struct Stopwatch {
    double last_read, seconds;
} Stopwatch;

Stopwatch stopwatch_start(void);
double stopwatch_read(Stopwatch *watch, pid_t awaited); /* to be called many times a second */

bool process_is_traced(pid_t pid);
double clock_seconds(void); /* monotonic */
