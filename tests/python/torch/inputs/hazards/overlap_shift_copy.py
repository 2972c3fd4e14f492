"""A protective clone removed before a copy between overlapping slices."""

import torch


def program(ring):
    saved = ring[:-2].clone()
    ring[2:] = saved
    return ring


def inputs():
    return (torch.arange(40.0),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
