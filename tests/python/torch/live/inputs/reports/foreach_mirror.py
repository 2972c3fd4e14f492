"""Each row gains its mirror image, so both end up the same."""

import torch


@torch.compile
def symmetrise(grid):
    torch._foreach_add_([grid], [grid.flip(0)])


result = torch.arange(16.0).view(2, 8).clone()
symmetrise(result)
print(result)
