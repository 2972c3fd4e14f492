"""A few training steps of a compiled layer. With an argument, a wrong backend compiles it."""

import sys

import torch


def scaling(module, _inputs):
    return lambda *inputs: [y * 1.5 for y in module(*inputs)]


torch.manual_seed(0)
layer = torch.nn.Linear(4, 4)
model = torch.compile(layer, backend=scaling) if sys.argv[1:] else layer
optimizer = torch.optim.SGD(layer.parameters(), 0.1)
for step in range(3):  # noqa: B007 (tgdb reads it)
    loss = model(torch.randn(8, 4)).tanh().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
