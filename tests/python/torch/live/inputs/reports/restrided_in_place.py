"""The tensor is a matrix after the change, under both of its names."""

import torch


@torch.compile(dynamic=True)
def fold():
    line = torch.arange(6.0)
    matrix = line.as_strided_((2, 3), (3, 1))
    return matrix, line.size()


result = fold()
print(result)
