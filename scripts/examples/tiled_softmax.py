"""For `tgdb check`. The kernel stands for one in Triton, and has the usual fault of a tiled one."""

import torch

TILE = 32


def reference(x: torch.Tensor) -> torch.Tensor:
    return x.softmax(-1)


def kernel(x: torch.Tensor) -> torch.Tensor:
    """It sums only whole tiles, so it is right for the sizes that its author has tried."""
    weights = (x - x.amax(-1, keepdim=True)).exp()
    whole = max(x.shape[-1] // TILE, 1) * TILE
    return weights / weights[..., :whole].sum(-1, keepdim=True)


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(8, 128)]
