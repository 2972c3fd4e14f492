"""A symbolic size expression that happens to equal one and so must broadcast."""

import torch


def program(a, b):
    return a.reshape(-1, 3) - b.reshape(-1, 3)


def inputs():
    return torch.arange(3.0), torch.arange(12.0)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
