"""A lazily conjugated view reaching a lowering that reinterprets its storage."""

import torch


def program(z, w):
    return z.conj() + w


def inputs():
    return torch.tensor([1 + 2j, -3 + 0.5j]), torch.tensor([0.25 - 1j, 4 + 4j])


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
