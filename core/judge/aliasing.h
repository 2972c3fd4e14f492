/* aliasing.h: which outputs share memory with an input or with each other. */
#pragma once
#include "judge/bounds.h"

/* Sets the finding if an output shares memory with something else than in the reference. */
bool find_wrong_aliasing(const Recording *run, Finding *finding);
