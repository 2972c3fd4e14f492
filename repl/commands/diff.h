/* diff.h: what the commands that give verdicts share. */
#pragma once
#include "repl/subject.h"
#include "step/bisect.h"

typedef enum {
    WITH_PROFILE = 1 << 0, /* of each stored value's error, for a report */
    WITH_RETRIES = 1 << 1, /* of a pass, if that is quick, in case the failure is flaky */
    WITH_REPLAY = 1 << 2,  /* of a running program's finding, for reduction and bisection */
} Judging;

typedef bool RulingHandler(Invocation *call, const Subject *subject, const Ruling *ruling);

/* Judges all of the subject, sets the call's status from that, and then calls `act`. */
bool with_ruling(Invocation *call, const Subject *subject, unsigned how, RulingHandler *act);
bool diff_options(Invocation *call, const Subject *subject, const Graph *graph,
                  DiffOptions *options);
/* The caller releases the settings of its command, whether or not this succeeds. */
bool program_options(Invocation *call, const Subject *subject, unsigned how,
                     ProgramOptions *options);
/* Of the worst case: by its graph or its replay, or else by running the program again. */
bool bisect_ruling(Invocation *call, const Subject *subject, const Ruling *ruling, Bisection *b);
/* What the commands that are written in Lua all get: tg.SideFlags. */
json_t *side_flags(const Invocation *call, const DiffOptions *sides);
bool is_strict(const Invocation *call);
