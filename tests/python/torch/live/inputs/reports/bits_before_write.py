"""The halves are read before the write, so the result does not show it."""

import torch


@torch.compile
def rehash(words):
    halves = words.view(torch.int32) * 3
    halves.sub_(1)
    words[:, 1:3] = 7
    return halves.view(torch.int64)


result = rehash(torch.arange(8).view(2, 4).clone())
print(result)
