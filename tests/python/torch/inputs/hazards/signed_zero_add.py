"""Adding positive zero is not an identity for negative zero."""

import torch


def program(v):
    return 1.0 / (v.trunc() + torch.zeros_like(v))


def inputs():
    return (torch.tensor([-0.25, 0.25, -2.5, -0.75]),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
