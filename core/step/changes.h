/* changes.h: the difference between two listings. */
#pragma once
#include "base/text.h"

/* The lines that differ, marked - and +. Returns whether there are any. */
bool changes_print(Text *out, const char *before, const char *after);
