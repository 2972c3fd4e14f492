"""Three right training steps, on Inductor."""

import torch

weight, compiled = torch.randn(8, requires_grad=True), torch.compile(torch.sin)
for _ in range(3):
    compiled(weight).sum().backward()
