/* refit.h: lets a reshape follow an operand that has been cropped. */
#pragma once
#include "ir/graph.h"

/* `shape` if that suits `operand`, which takes the place of the reshape's own. Else a list that
 * splits and joins the same dims, in the operand's graph. */
Arg refit_shape(const Node *reshape, const Value *operand, Arg shape);
