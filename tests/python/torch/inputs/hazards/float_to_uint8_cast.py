"""Casting negative or out-of-range floats to an unsigned byte."""

import torch


def program(v):
    return v.to(torch.uint8)


def inputs():
    return (torch.linspace(-40.0, 320.0, 37),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
