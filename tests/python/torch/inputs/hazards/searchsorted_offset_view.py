"""A binary search over a slice that forgets the slice's offset."""

import torch


def program(edges, probe):
    return torch.searchsorted(edges[2:], probe)


def inputs():
    return torch.tensor([-9.0, -4.0, 1.0, 2.5, 6.0]), torch.linspace(-5.0, 7.0, 9)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
