"""With `fault`, a CUDA graph keeps the input that it first saw, so only replays are wrong."""

import sys

import torch
from torch._inductor.cudagraph_trees import CUDAGraphNode

copy_inputs = CUDAGraphNode._copy_inputs_and_remove_from_src


def copy_only_once(node, targets, sources):
    if getattr(node, "has_copied", False):
        sources[:] = targets
    node.has_copied = True
    copy_inputs(node, targets, sources)


if "fault" in sys.argv:
    CUDAGraphNode._copy_inputs_and_remove_from_src = copy_only_once


@torch.compile(mode="reduce-overhead")
def scale(x):
    return x.sin() * 2


for _ in range(4):
    print(scale(torch.randn(64, device="cuda")).sum().item())
