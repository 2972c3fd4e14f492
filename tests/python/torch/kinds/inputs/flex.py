"""Each row attends to itself alone, so the result is the values."""

import torch
from torch.nn.attention.flex_attention import flex_attention


def only_itself(score, batch, head, row, column):
    return torch.where(row == column, score, -torch.inf)


x = torch.tensor([[[[1.0, 2.0], [3.0, 4.0]]]])
torch.compile(flex_attention)(x, x * 2, x * 11, only_itself)
