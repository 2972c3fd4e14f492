"""Trains two layers for four steps. Arguments: `compiled`, and `fault` for a wrong relu in that."""

import sys

import torch

if "fault" in sys.argv:
    torch._inductor.config.cpp.inject_relu_bug_TESTING_ONLY = "accuracy"
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.ReLU(), torch.nn.LayerNorm(32))
optimizer = torch.optim.SGD(model.parameters(), 0.1)


def loss_of(x):
    return model(x).square().mean(0) @ torch.arange(32.0)


run = torch.compile(loss_of) if "compiled" in sys.argv else loss_of
for _ in range(4):
    optimizer.zero_grad()
    run(torch.randn(8, 16)).backward()
    optimizer.step()
