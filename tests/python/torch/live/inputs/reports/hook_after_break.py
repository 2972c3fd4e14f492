"""The hook flips the gradient that passes through the hidden value, so it is -6."""

import torch


@torch.compile(backend="aot_eager")
def stages(x):
    hidden = x * 2
    out = hidden * 3
    torch._dynamo.graph_break()
    hidden.register_hook(lambda gradient: None if gradient is None else -gradient)
    return out


x = torch.ones(3, requires_grad=True)
stages(x).sum().backward()
result = x.grad
print(result)
