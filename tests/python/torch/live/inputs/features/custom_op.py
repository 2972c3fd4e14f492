"""Usage: custom_op.py ok|mutate|stride.

The op writes to its input without saying so, or its fake kernel has other strides."""

import sys

import torch

mode = sys.argv[1]


@torch.library.custom_op("my::scale", mutates_args=())
def scale(x: torch.Tensor) -> torch.Tensor:
    if mode == "mutate":
        x.mul_(2)
        return x.clone()
    if mode == "stride":
        return (x * 2).t().contiguous().t()
    return x * 2


@scale.register_fake
def _(x):
    return x.new_empty(x.shape)


def f(x):
    y = x.sin()
    z = scale(y)
    return z.cos() + y


x = torch.randn(4, 6)
print("maxerr", (torch.compile(f)(x) - f(x)).abs().max().item())
