"""A fused multiply-add of matrices split apart without its scale factors."""

import torch


def program(bias, a, b):
    return torch.addmm(bias, a, b, beta=3.0, alpha=0.25).abs(), torch.addmm(bias / 0, a, b, beta=0)


def inputs():
    return torch.arange(3.0), torch.arange(8.0).reshape(2, 4), torch.arange(-6.0, 6.0).reshape(4, 3)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
