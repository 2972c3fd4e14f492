"""The tangent of the cubes is 3 * x * x: [3, 12]."""

import torch
from torch.autograd import forward_ad


@torch.compile
def cube(x):
    return x * x * x


with forward_ad.dual_level():
    cubes = cube(forward_ad.make_dual(torch.tensor([1.0, 2.0]), torch.ones(2)))
    result = forward_ad.unpack_dual(cubes).tangent
print(result)
