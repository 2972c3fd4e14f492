"""Variance accumulated in f32 overflows or underflows where an f64 accumulator does not."""

import torch


def program(rows):
    return rows.std(dim=1)


def inputs():
    return (torch.tensor([[1e25], [1e-25], [1.0]]) * torch.arange(1.0, 13.0),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
