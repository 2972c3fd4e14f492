"""Mutation through a restride of a view addresses the base storage, not the view."""

import torch


def program(m):
    m.diagonal().as_strided((3,), (1,), 1).mul_(-1)
    return m


def inputs():
    return (torch.arange(1.0, 10.0).reshape(3, 3),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
