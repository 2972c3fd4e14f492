"""A backward pass through a write to an input, a gradient inside a graph, and an optimizer."""

import torch

weight = torch.nn.Parameter(torch.tensor([3.0, 5.0]))
torch.compile(lambda w, h: h.mul_(w) + 1)(weight, weight * 2).sum().backward()

if hasattr(torch._dynamo.config, "trace_autograd_ops"):
    torch._dynamo.config.trace_autograd_ops = True
torch.compile(lambda w: torch.autograd.grad((w * w).sum(), w)[0].detach())(weight)

optimizer = torch.optim.Adam([weight], foreach=True)
torch.compile(lambda: optimizer.step())()
