/* guard.h: decisions about symbolic sizes, and the record of what they assume.
 *
 * Code that branches on a size asks here. The answer is that of the present values, so it is always
 * right; the guards say for which other values the same code would come out. Tests for 0 and 1 need
 * not ask, since guards_note_dim covers them. Nor need a check that only refuses a call. */
#pragma once
#include "ir/size.h"

typedef enum { AT_LEAST_ZERO, IS_ZERO, IS_NOT_ZERO } Relation;

typedef struct Guard {
    Size size;
    Relation relation;
} Guard;

typedef struct Guards {
    Arena *arena;
    Guard *items;
    int count, capacity;
} Guards;

/* Until the next call, guards go to `into`, or with NULL nowhere. Returns where they went before.
 */
Guards *guards_record(Guards *into);
void guards_note_dim(Size dim);    /* it stays 0, 1, or above that */
void guards_prune(Guards *guards); /* drops those that follow from the least values of atoms */
void guard_print(Text *out, const Guard *guard);

bool size_less(Size a, Size b);
bool size_equal(Size a, Size b);
int64_t size_fixed(Size size); /* its present value, which the code then depends on */
static inline bool size_is_negative(Size size) {
    return size_less(size, size_of(0));
}
/* Holds whatever the symbols are, so a shortcut that rests on it needs no guard of its own. */
bool size_surely_less(Size a, Size b);
