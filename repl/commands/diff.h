/* diff.h: what the commands that give verdicts share. */
#pragma once
#include "repl/subject.h"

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
/* What the commands that are written in Lua all get: tg.SideFlags. */
json_t *side_flags(const Invocation *call, const DiffOptions *sides);
bool is_strict(const Invocation *call);
