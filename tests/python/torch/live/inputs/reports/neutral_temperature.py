"""The quotient is a tensor of its own, so masking it leaves the logits at [1, 2]."""

import torch


@torch.compile
def soften(logits, temperature):
    return logits / temperature


result = torch.tensor([1.0, 2.0])
soften(result, 1.0)[0] = -100
print(result)
