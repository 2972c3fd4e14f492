"""Custom ops: a sound one, and two that go wrong only in compiled code."""

import os
import time

import torch


@torch.library.custom_op("demo::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2


@torch.library.custom_op("demo::misbehave", mutates_args=())
def misbehave(x: torch.Tensor, how: str) -> torch.Tensor:
    return x.clone()


@twice.register_fake
def _(x):
    return torch.empty_like(x)


@misbehave.register_fake
def _(x, how):
    if how == "abort":
        os.abort()
    time.sleep(1000)


if __name__ == "__main__":
    torch.compile(lambda x: twice(x + 1).sin())(torch.arange(3.0))
