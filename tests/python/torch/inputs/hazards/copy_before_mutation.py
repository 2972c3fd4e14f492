"""A copy of an input observing a mutation that comes after it."""

import torch


def program(backup, state):
    backup[0:, :] = state[0:, :]
    state.mul_(3)
    return backup, state


def inputs():
    return torch.zeros(2, 3), torch.arange(1.0, 7.0).reshape(2, 3)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
