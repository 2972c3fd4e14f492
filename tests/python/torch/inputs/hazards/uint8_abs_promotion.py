"""C integer promotion inside an unsigned absolute value defeats the wrap of a later negation."""

import torch


def program(pixels):
    flipped = pixels.abs().neg()
    return torch.cat((flipped, flipped)).sum()


def inputs():
    return (torch.tensor([7, 130, 255], dtype=torch.uint8),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
