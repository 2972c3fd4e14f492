"""Runs in eager, and crashes Inductor (2.16)."""

import torch


def extend(cache: torch.Tensor, new: torch.Tensor) -> torch.Tensor:
    scaled = new * 2
    scaled[..., 0].relu_()
    longer = torch.cat([cache, scaled], 1)
    return torch.cat([longer, longer[:, :-1]], 1).softmax(-1)


cache, new = torch.randn(3, 2, 2), torch.randn(2, 3, 2).permute(1, 2, 0)
print(extend(cache, new).shape)
print(torch.compile(extend)(cache, new).shape)
