"""A scan of a constant tensor losing its requested result dtype."""

import torch


def program(v):
    steps = torch.full(v.shape, True).cumsum(-1, dtype=torch.float16)
    return steps, steps * v


def inputs():
    return (torch.arange(10, dtype=torch.float16).reshape(2, 5),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
