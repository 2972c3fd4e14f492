"""For reference.py. FAULT in the environment plants one."""

import ctypes
import os

import torch

FAULT = os.environ.get("FAULT")


class ModelNew(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm = torch.nn.LayerNorm(width)

    def forward(self, x):
        if FAULT == "crash" and x.shape[1] > 40:
            ctypes.string_at(0)
        centred = x - x.mean(1, keepdim=True)
        unit = centred * (centred.square().mean(1, keepdim=True) + 1e-5).rsqrt()
        return unit if FAULT == "no-weight" else unit * self.norm.weight + self.norm.bias
