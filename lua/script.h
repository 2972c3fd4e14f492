/* script.h: a Lua state with the `tg` module in it. Rules and patches that scripts add go to the
 * host. */
#pragma once
#include "step/bisect.h"
#include <jansson.h>

typedef struct Script Script;

/* What scripts can reach of a prompt. */
typedef struct Console {
    bool (*execute)(const char *line, void *context, Diag *d);
    Graph *(*current_graph)(void *context);                   /* borrowed; may be NULL */
    json_t *(*ask)(const char *line, void *context, Diag *d); /* prints nothing */
    void (*select_graph)(Graph *graph, void *context);
    /* Its name, usage, summary and example, which may be NULL. */
    bool (*define_command)(const char *const texts[4], Diag *d);
    /* Adds `failure` and, after a bisection, `guilty`: the words that the terminal has for them. */
    void (*add_wording)(json_t *result, const Diff *diff, const Bisection *bisection);
    void *context;
} Console;

Script *script_new(Host *host, Console console);
void script_free(Script *script); /* accepts NULL */

uint64_t script_history(const Script *script); /* a hash of all the code that it has been given */

/* `args` become `arg` and `...`. */
bool script_run_file(Script *script, const char *path, const char *const *args, int count, Diag *d);
/* As the interactive interpreter does: prints the values of an expression. */
bool script_run_line(Script *script, const char *code, Diag *d);
/* Calls `require(module)(graph, options)`, and returns the table that it gives as JSON, or NULL. */
json_t *script_call(Script *script, const char *module, Graph *graph, const json_t *options,
                    Diag *d);
/* The same with another graph, or nil, as a third argument. */
json_t *script_call_with(Script *script, const char *module, Graph *graph, const json_t *options,
                         Graph *other, Diag *d);
