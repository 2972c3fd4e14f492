"""Asks about the GPU, has a kernel for CUDA alone, and relies on autocast's default dtype."""

import torch

library = torch.library.Library("kinds", "DEF")
library.define("triple(Tensor x) -> Tensor")
library.impl("triple", lambda x: x * 3, "CUDA")
library.impl("triple", torch.empty_like, "Meta")

assert torch.cuda.get_device_capability() >= (7, 0)
with torch.cuda.amp.autocast():
    torch.compile(lambda x: torch.ops.kinds.triple(x @ x))(torch.ones(2, 2, device="cuda"))
