"""A clone resets the storage offset, which an absolute restride observes."""

import torch


def program(v):
    return v[3:].clone().as_strided((4,), (1,), 0) * 2


def inputs():
    return (torch.arange(10.0),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
