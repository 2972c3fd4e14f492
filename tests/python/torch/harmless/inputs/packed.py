"""Makes Inductor give its two outputs as columns of one buffer, the second from column PLACE on."""

import os

import torch
from torch._inductor.output_code import CompiledFxGraph

call, place = CompiledFxGraph.__call__, int(os.environ["PLACE"])


def packed(graph, inputs):
    first, second, *others = call(graph, inputs)
    buffer = torch.empty(3, 8)
    return [buffer[:, :4].copy_(first), buffer[:, place : place + 4].copy_(second), *others]


CompiledFxGraph.__call__ = packed
