"""An indexed read-modify-write with a repeated index must read only the old values."""

import torch


def program(table):
    pick = [0, 0, 0]
    table[pick] += table[pick]
    return table


def inputs():
    return (torch.tensor([[1.5, -2.0, 4.0]]),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
