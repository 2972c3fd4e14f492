"""Ops that write to arguments other than their first, and to memory seen as two dtypes."""

import torch


@torch.library.custom_op("kinds::add_to", mutates_args=("total",))
def add_to(x: torch.Tensor, total: torch.Tensor) -> None:
    total += x


@torch.compile
def program(x, total, mean, variance, integers):
    add_to(x[0], total)
    torch.nn.functional.batch_norm(x, mean, variance, training=True, momentum=0.5)
    halves = integers.view(torch.int32)
    doubled = halves * 2
    halves[:1].add_(2)
    integers.mul_(3)
    return total * 1, mean * 1, doubled, halves * 1


x = torch.tensor([[1.0, 2.0], [3.0, 10.0]])
program(x, torch.full((2,), 40.0), torch.zeros(2), torch.ones(2), torch.tensor([5]))
