/* live.h: the program that runs under the prompt, and the call at which it has stopped.
 *
 * It stops after a call has been judged, and waits with that call's tensors lent. So a move from
 * kernel to kernel only goes through what was recorded, and can go back too. */
#pragma once
#include "io/program.h"
#include "repl/options.h"

typedef struct Stop {
    json_t *facts;                 /* the JSON of `diff` for it; NULL while there is no stop */
    Graph *graph;                  /* NULL for a failure that no graph holds */
    Text finding;                  /* in words; empty if there is none */
    const Node *wrong, *nonfinite; /* the first such; or NULL */
    int launch;                    /* of the cursor, from 0 */
} Stop;

typedef struct Live {
    const Options *flags; /* of the shell, with the command after --args; or NULL */
    ProgramOptions options;
    Ruling ruling;
    Watch *watch;      /* NULL unless it is running */
    json_t *functions; /* as watch_functions gives them, also after its end */
    Stop stop;
} Live;

typedef struct Session Session;
typedef struct Invocation Invocation;

bool live_is_stopped(const Session *session);    /* and that call's graph is the loaded one */
bool live_has_recording(const Session *session); /* the same, unless the call has crashed */
CommandLine live_command(const Session *session);
const json_t *live_header(const Session *session); /* of the stop's message */
int live_launch_count(const Session *session);
/* The values that the kernels stored. `run` needs recording_free whether or not this succeeds. */
bool live_recording(const Session *session, Recording *run, Diag *d);

bool live_start(Invocation *call); /* it then waits for live_next_call */
/* False at its end, which is then shown. `was_interrupted` tells of a Ctrl-C meanwhile. */
bool live_next_call(Invocation *call, bool *was_interrupted);
/* Has the program make the call again, with the user's changes, and stops there. Takes `isolation`,
 * which is as in link.py, or NULL. */
bool live_repeat_call(Invocation *call, json_t *isolation);
void live_end(Session *session); /* kills it */
