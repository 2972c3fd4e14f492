/* access.h: how a kernel's loads and stores walk through memory, for schedules and emitters. */
#pragma once
#include "lower/program.h"

enum { LONGEST_PACK = 8 }; /* elements that a GPU's thread moves at once */

/* The inner variables if there are any, and else those of the rows. The last is the innermost. */
const Block *kernel_innermost(const Kernel *kernel);
/* The loads and stores that lie within all of its loops. */
Block kernel_accesses(const Kernel *kernel, Arena *arena);
int kernel_loop_count(const Kernel *kernel);
const Instr *kernel_first_loop(const Kernel *kernel); /* or NULL */
const Instr *loop_accumulator(const Instr *loop);     /* NULL for one that only stores */

bool access_steps_by_one(const Instr *access, const Instr *variable);
bool access_leaps(const Instr *access,
                  const Instr *variable); /* by more than one, or by a symbol */
/* Do neighbours along the innermost variable lie side by side, at a place known before the loop?
 * In a kernel that goes across its rows: do neighbouring rows, in aligned packs? */
bool access_is_contiguous(const Kernel *kernel, const Instr *access);
/* Is it a load that runs along `variable` in memory, and across the innermost one? */
bool access_is_transposed(const Kernel *kernel, const Instr *access, const Instr *variable);
