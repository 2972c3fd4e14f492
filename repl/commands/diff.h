/* diff.h: what the commands that give verdicts share. */
#pragma once
#include "judge/diff.h"
#include "repl/subject.h"

bool diff_options(Invocation *call, const Subject *subject, const Graph *graph,
                  DiffOptions *options);
bool check_against_reference(Invocation *call, const DiffOptions *options, const char *command);
/* What the commands that are written in Lua all get: tg.SideFlags. */
json_t *side_flags(const Invocation *call, const DiffOptions *sides);
bool is_strict(const Invocation *call);
int verdict_status(const Invocation *call, Verdict verdict);
/* Of several graphs the one that fails worst, with a note that lists them. NULL after a failure. */
Graph *subject_worst_graph(Invocation *call, const Subject *subject);
