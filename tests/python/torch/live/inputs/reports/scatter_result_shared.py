"""The result is a tensor of its own, so clearing it leaves the cache at [9, 1, 1]."""

import torch


@torch.compile
def store(cache, entry):
    fresh = cache.slice_scatter(entry, end=1)
    cache.copy_(fresh)
    return fresh


result = torch.ones(3)
store(result, torch.tensor([9.0])).zero_()
print(result)
