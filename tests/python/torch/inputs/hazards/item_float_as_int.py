"""A true quotient of integers read out as a scalar and passed to a kernel."""

import torch


def program(codes, d, v):
    only = codes.unique().squeeze()
    return v * (only / d).item()


def inputs():
    return (
        torch.full((4,), 9, dtype=torch.int16),
        torch.tensor(2, dtype=torch.int16),
        torch.arange(3.0),
    )


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
