"""A negative-zero scalar constant losing its sign in generated code."""

import torch


def program(v):
    return v.copysign(0.0), v.copysign(-0.0)


def inputs():
    return (torch.linspace(-2.0, 3.0, 5),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
