"""The root of a square is not the absolute value once the square overflows or underflows."""

import torch


def program(v):
    return (v * v).abs().sqrt()


def inputs():
    return (torch.tensor([1e25, -1e25, 1e-30, -3.0]),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
