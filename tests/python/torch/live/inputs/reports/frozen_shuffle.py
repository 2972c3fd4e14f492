"""Each call puts the rows in a new order."""

import random

import torch


@torch.compile(backend="aot_eager")
def shuffled(rows):
    order = list(range(8))
    random.shuffle(order)
    return rows[order]


random.seed(1)
result = [shuffled(torch.arange(8.0)) for _ in range(3)]
print(result)
