/* loss.h: the argument `reduction`, which every loss has. */
#pragma once
#include "ir/ops/layer.h"

typedef enum { UNREDUCED, MEAN, SUM } LossReduction;

LossReduction loss_reduction(const Call *c);
Value *loss_total(Value *x);
Value *loss_reduced(const Call *c, Value *losses); /* before the last rounding */
/* What the gradient of each of `count` losses is multiplied by: 1, or for a mean 1 / count. */
Value *loss_share(const Call *c, const Value *like, Size count);
