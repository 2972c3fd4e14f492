"""Only the first head is trained, so the second gets no gradient, and does not decay."""

import torch

first, second = (torch.ones(3, requires_grad=True) for _ in range(2))


@torch.compile(backend="aot_eager")
def heads(x):
    return x * first, x * second


heads(torch.ones(3))[0].sum().backward()
torch.optim.SGD([first, second], lr=0.5, weight_decay=1).step()
result = second
print(result)
