"""The second call's zero is negative, so it gives [-1, -1]."""

import torch


@torch.compile(backend="aot_eager")
def with_sign(x, sign):
    return torch.copysign(x, torch.full_like(x, sign))


result = [with_sign(torch.ones(2), sign) for sign in (0.0, -0.0)]
print(result)
