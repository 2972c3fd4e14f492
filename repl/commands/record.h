/* record.h: what the commands do with a recording, where they need no graph. */
#pragma once
#include "repl/subject.h"

bool recording_names_target(const char *name); /* as a folder `eager` does; true of NULL */
bool recording_answers(const Invocation *call, const Subject *subject, const char *path);
bool recording_answer(Invocation *call, const Subject *subject);
