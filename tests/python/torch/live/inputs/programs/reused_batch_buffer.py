"""Backward must refuse, since the batch was overwritten; the true gradient is all 2."""

import torch

w = torch.ones(3, 2, requires_grad=True)
batch = torch.ones(2, 3)
y = torch.compile(lambda x: x @ w)(batch)
batch.fill_(5.0)
y.sum().backward()
result = w.grad
print(result)
