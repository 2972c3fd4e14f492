/* torch.h: PyTorch as targets, and as the one that runs opaque nodes. */
#pragma once
#include "target/target.h"

extern const TargetKind eager_target, inductor_target;

OpaqueRunner torch_opaque_runner(Host *host);
