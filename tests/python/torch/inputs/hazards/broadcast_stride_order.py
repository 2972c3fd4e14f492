"""A column-major operand broadcast into a vectorized group-wise scale."""

import torch


def program(scale, act):
    return (act * scale.reshape(4, 6, 1, 1)).reshape(4, 18, 8) + 1


def inputs():
    return torch.arange(24.0).reshape(6, 4).t(), torch.linspace(-1.0, 1.0, 576).reshape(4, 6, 3, 8)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
