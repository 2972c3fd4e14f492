"""The product opts out of autocast, so its gradient has all the digits of float32."""

import torch

weight = torch.randn(16, 16, requires_grad=True)


@torch.compile(backend="aot_eager")
def exact_head(features):
    with torch.autocast("cpu", enabled=False):
        return features @ weight


with torch.autocast("cpu", torch.bfloat16):
    scores = exact_head(torch.randn(4, 16))
scores.square().sum().backward()
result = weight.grad
print(result)
