/* builtin.h: the targets that tgdb's own passes feed. */
#pragma once
#include "target/target.h"

extern const TargetKind interp_target, cpu_target, cuda_target;

bool builtin_record_stages(Stages *stages, Diag *d);
