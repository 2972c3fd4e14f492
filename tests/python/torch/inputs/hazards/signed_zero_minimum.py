"""Which zero minimum and maximum return when the operands differ only in sign."""

import torch


def program(a, b):
    return torch.minimum(a, b).signbit(), torch.maximum(a, b).signbit()


def inputs():
    return torch.tensor([0.0, -0.0, 3.0]), torch.tensor([-0.0, 0.0, -3.0])


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
