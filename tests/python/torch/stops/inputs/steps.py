"""Calls a function for ever. Its third call makes a NaN, and `fault` makes its relu wrong."""

import itertools
import sys
import time

import torch

if "fault" in sys.argv:
    torch._inductor.config.cpp.inject_relu_bug_TESTING_ONLY = "accuracy"
torch.manual_seed(0)
weight = torch.eye(8)


@torch.compile
def model(x):
    hidden = (x @ weight).relu()
    shifted = hidden.sqrt() + x.log()
    return shifted @ weight


for call in itertools.count(1):
    model((-1 if call == 3 else call) + torch.arange(32.0).view(4, 8) / 32)
    print("made call", call, flush=True)
    time.sleep(0.05)
