"""In bfloat16 the gap equals the margin, where the hinge still has a gradient."""

import torch


@torch.compile
def hinge(better, worse):
    return torch.nn.functional.margin_ranking_loss(better, worse, torch.ones_like(worse), 1.7)


better = torch.full((4,), 1.7, dtype=torch.bfloat16, requires_grad=True)
hinge(better, torch.zeros_like(better)).backward()
result = better.grad
print(result)
