"""Reassociating a huge additive mask absorbs the small scores."""

import torch


def program(logit, keep):
    biased = logit + (keep - 1.0) * 1e28
    return biased - biased.amax()


def inputs():
    return torch.tensor([0.125, 0.875, 0.5]), torch.tensor([1.0, 1.0, 0.0])


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
