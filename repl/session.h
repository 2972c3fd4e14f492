/* session.h: what lasts from one command to the next. */
#pragma once
#include "base/map.h"
#include "io/load.h"
#include "judge/verdict.h"
#include "lua/script.h"
#include "repl/commands/breakpoints.h"
#include "repl/live.h"
#include "repl/options.h"
#include "step/snapshot.h"
#include "step/stepper.h"

/* Those of failures. Those of verdicts are in judge/verdict.h. */
enum { STATUS_BAD_INPUT = 2, STATUS_INTERNAL = 3, STATUS_INTERRUPTED = 130 };

typedef struct Session {
    Arena arena;
    Host host;
    Script *script; /* made on first need */
    FILE *results;  /* where commands print */
    Graph *graph;   /* may be NULL */
    LoadOptions loaded_with;
    Words graph_files; /* that it was read from: inputs of each command that takes it */
    Map notes;         /* those that have been shown */
    bool has_target;   /* chosen by the user; else the graph's own or a default serves */
    Target target;
    Live live;
    Stepper stepper;
    Breakpoints breakpoints;
    Snapshots snapshots;
    Words loads, python_loads; /* the files that have added rules or ops */
    struct Question *question; /* of a script, while it is being answered */
    const Node *focus; /* of the last crash, finding or watchpoint, until the next move; or NULL */
    bool has_no_pager;
    bool is_strict, is_quiet, prints_json;
    bool is_prompt, wants_to_quit;
    int first_status;     /* the first nonzero one */
    bool has_exit_status; /* `quit` has set that */
    int depth;            /* of commands that run commands */
} Session;

void session_init(Session *session);
void session_close(Session *session);
Script *session_script(Session *session);
/* Applies the flags that outlast a command, and runs the scripts of --load. */
bool session_configure(Session *session, const Options *options, Diag *d);
LoadOptions load_options_of(const Options *options);
bool session_load(Session *session, const char *path, const LoadOptions *options, Diag *d);
void session_select(Session *session, Graph *graph); /* takes a reference of its own */
bool session_run_script(Session *session, const char *path, Diag *d);
/* For `run` and `print`, which take the reference where `diff` would take cpu. */
void session_note_default(Session *session, const char *on, const Target *target);
bool session_needs_graph(const Session *session, Diag *d);
/* `name` if given, else the session's target, else the graph's, else `otherwise`. */
bool session_target(const Session *session, const Graph *graph, const char *name,
                    const char *otherwise, Target *target, Diag *d);
/* The same for what needs a compiler: with no name, the reference gives way to cpu. */
bool session_compiler(const Session *session, const Graph *graph, const char *name, Target *target,
                      Diag *d);
/* Brings the stepper up to date with the graph, the target and the rules. */
bool session_prepare_steps(Session *session, Diag *d);

void session_print(Session *session, Text *text);        /* frees it */
void session_print_json(Session *session, json_t *json); /* releases it */
void session_answer(Session *session, json_t *json); /* the same, but only for a script that asks */
/* Shows a failure, and returns its exit status. */
int session_report(Session *session, Diag *d, bool as_json);
