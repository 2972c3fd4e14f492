"""Each call normalises with its own epsilon."""

import torch


@torch.compile
def normalise(x, level):
    return torch.nn.functional.rms_norm(x * level, (3,), eps=level + 0.01)


x = torch.tensor([[0.1, 0.2, 0.3]])
result = [normalise(x, level) for level in (0.5, 1.5, 4.5, 9.5)]
print(result)
