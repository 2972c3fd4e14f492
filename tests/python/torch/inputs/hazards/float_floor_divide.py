"""Float floor division when the rounded quotient lands on an integer the exact one is below."""

import torch


def program(length, step):
    return torch.div(length, step, rounding_mode="floor")


def inputs():
    return torch.tensor([2.0, 3.0, 4.0, 7.5, -2.0]), torch.tensor([0.2, 0.3, 0.4, 2.5, 0.2])


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
