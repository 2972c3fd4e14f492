/* display.h: results as text for people. */
#pragma once
#include "debug/diff.h"
#include "debug/inspect.h"

void display_tensor(Text *out, const char *name, const Tensor *tensor, bool is_scalar);
void display_outcome(Text *out, const Graph *graph, const Outcome *outcome);
void display_diff(Text *out, const Diff *diff);
/* The lines that differ, marked - and +. Returns whether there are any. */
bool display_changes(Text *out, const char *before, const char *after);
