"""A loss that turns NaN at the fourth step, but only when it is compiled.

The fault is planted: softplus is decomposed in a way that overflows.
"""

import torch
from torch._inductor.decomposition import decompositions


def plain_softplus(x: torch.Tensor, beta: float = 1, threshold: float = 20) -> torch.Tensor:
    return x.exp().log1p()


decompositions[torch.ops.aten.softplus.default] = plain_softplus


def loss_of(scores: torch.Tensor) -> torch.Tensor:
    rates = torch.nn.functional.softplus(scores)
    return (rates / rates.sum()).square().sum()


compiled = torch.compile(loss_of)
for spread in (1, 5, 20, 100, 1):
    print(f"loss {compiled(spread * torch.linspace(-1, 1, 16)):.3f}")
