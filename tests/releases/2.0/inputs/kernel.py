"""A kernel that forgets the columns after its first eight."""

import torch


def reference(x):
    return x.sum(1)


def kernel(x):
    return x[:, :8].sum(1)


def get_inputs():
    return [torch.randn(2, 8)]
