/* blind.h: values that are far from the reference's, and yet within their bounds.
 *
 * That is right for a value that rounding decides, such as a gradient whose true value is 0, and
 * for one that PyTorch leaves open. Of any other it only shows that the bounds are blind. */
#pragma once
#include "judge/bounds.h"

/* Finds the first of the judgement's far values that rounding would not move so far. */
bool find_unexplained(Host *host, const Recording *run, const Judgement *judgement,
                      Finding *finding, Diag *d);
