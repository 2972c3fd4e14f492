/* subject.h: the graphs and the targets that a command has been given. */
#pragma once
#include "io/program.h"
#include "repl/commands.h"

typedef struct Subject {
    CommandLine program; /* that is to be observed; without words, `loaded` has graphs */
    Loaded loaded;
    const char *recording; /* the folder of one, which is then all there is; else NULL */
    bool is_stop;          /* it is only the call at which that program has stopped */
    LoadOptions options;
    const char *on, *against; /* NULL when not given */
} Subject;

bool with_subject(Invocation *call, bool (*act)(Invocation *call, const Subject *subject));
/* For a command that takes one graph: the first, with a note if there are more. */
Graph *subject_graph(Invocation *call, const Subject *subject);
