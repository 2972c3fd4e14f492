"""The decoder triples the code, so the gradient of the one by the other is 3."""

import torch


@torch.compile(backend="aot_eager")
def autoencoder(x):
    code = x.tanh()
    return code * 3, code


decoded, code = autoencoder(torch.ones(3, requires_grad=True))
(result,) = torch.autograd.grad(decoded.sum(), code, allow_unused=True)
print(result)
