"""A scattered-into temporary promoted to a loop-local buffer of a fused softmax."""

import torch


def program(score):
    k = torch.arange(10)
    bias = torch.full((10, 10), -50.0)
    bias[k[None, :], k[:, None]] = 1.0
    return (score + bias).softmax(1)


def inputs():
    return (torch.linspace(-2.0, 2.0, 100).reshape(10, 10),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
