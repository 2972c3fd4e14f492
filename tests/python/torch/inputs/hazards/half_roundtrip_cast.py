"""An explicit narrowing cast followed by a widening cast must still round."""

import torch


def program(v):
    return v - v.half().float()


def inputs():
    return (torch.tensor([2049.0, 0.1, 1000.3, 70000.0]),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
