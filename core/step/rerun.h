/* rerun.h: for a program's finding that no graph shows, a repro and a bisection that run the user's
 * own code again. Each says so first. */
#pragma once
#include "io/program.h"
#include "step/bisect.h"

/* The program's main file, cut down, with a check of the failing call: the fields of Excerpt in
 * scripts/python/tgdb/torch/excerpt/cut.py. NULL after a failure. */
json_t *rerun_for_excerpt(Host *host, const Ruling *ruling, Diag *d);
/* As `bisect`, with a run of the program for each trial. `options` gave the ruling. */
bool rerun_to_bisect(Host *host, const ProgramOptions *options, const Ruling *ruling, Bisection *b,
                     Diag *d);
