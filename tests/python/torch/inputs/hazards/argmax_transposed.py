"""A flat argmax must count in logical order, not in the memory order of a transposed operand."""

import torch


def program(m):
    return (m.t() * 2).argmax()


def inputs():
    return (-(torch.arange(64.0) - 21).abs().reshape(8, 8),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
