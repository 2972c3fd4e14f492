"""A 64-bit range times a large constant evaluated in 32-bit index arithmetic."""

import torch


def program(base):
    return base + torch.arange(base.shape[0]) * 900000000


def inputs():
    return (torch.ones(7, dtype=torch.int64),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
