"""The mean of centred values is rounding error alone, which differs with the order of sums."""

import torch

torch.compile(lambda x: (x - x.mean()).mean())(torch.randn(4099))
