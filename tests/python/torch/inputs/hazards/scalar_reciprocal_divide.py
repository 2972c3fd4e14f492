"""Division by a constant rewritten as multiplication by its rounded reciprocal."""

import torch


def program(v):
    q = v / 41
    return q, q.floor()


def inputs():
    return (torch.arange(1, 20, dtype=torch.float32) * 41,)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
