"""Usage: subclass.py [fault]. A subclass with two tensors inside, trained and written to."""

import sys

import torch
from torch.testing._internal.two_tensor import TwoTensor

if "fault" in sys.argv:
    torch._inductor.config.cpp.inject_relu_bug_TESTING_ONLY = "accuracy"


@torch.compile
def step(x, weight, count):
    count.add_(1)
    return (x @ weight).relu().sum(0)


x = TwoTensor(torch.randn(4, 8), torch.randn(4, 8))
weight = TwoTensor(torch.randn(8, 3), torch.randn(8, 3)).requires_grad_()
step(x, weight, TwoTensor(torch.zeros(2), torch.ones(2))).square().sum().backward()
