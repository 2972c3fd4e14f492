"""A hook that is added after the first call silences the second call's gradient."""

import torch

layer = torch.nn.Linear(2, 2)


@torch.compile(backend="aot_eager")
def run(x):
    return layer(x)


x = torch.ones(2, requires_grad=True)
run(x)
layer.register_full_backward_pre_hook(lambda module, gradients: (gradients[0] * 0,))
run(x).sum().backward()
result = x.grad
print(result)
