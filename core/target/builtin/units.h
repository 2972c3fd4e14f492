/* units.h: divides a plan's kernels into files that are built apart.
 *
 * Kernels that differ only in their names and remarks are built once. Which file one goes to
 * follows from its own text, so after a change most files are still in the cache. */
#pragma once
#include "target/builtin/plan.h"

/* Sets each step's unit and function. Unless `shares`, every kernel keeps a function of its own. */
void plan_add_units(Plan *plan, const Lowering *lowering, bool shares);
