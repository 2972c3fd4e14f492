"""Growing a view leaves its base with one element."""

import torch


@torch.compile
def grow(x):
    base = x * 2
    base.view(-1).resize_(6)
    return base - 1


result = grow(torch.ones(1)).shape
print(result)
