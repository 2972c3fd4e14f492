/* arithmetic.h: what the families of arithmetic ops share. */
#pragma once
#include "ir/define.h"

/* Arithmetic on two sizes stays symbolic. NULL when the operands are anything else. */
Value *on_sizes(const Call *c, Size (*operation)(Size, Size));
