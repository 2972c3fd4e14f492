"""After the rows are rewritten, each gains its mirror image."""

import torch


@torch.compile
def update(grid):
    grid[torch.arange(len(grid))] = grid * 3
    grid += grid.flip(0)


result = torch.arange(32.0).view(4, 8).clone()
update(result)
print(result)
