"""The rounding passes gradients straight through, so each is 3."""

import torch


class Round(torch.autograd.Function):
    @staticmethod
    def forward(x):
        return x.round()

    @staticmethod
    def setup_context(ctx, inputs, output):
        pass

    @staticmethod
    def backward(ctx, gradient):
        return gradient


@torch.compile(backend="aot_eager")
def slope(x):
    return torch.func.grad(lambda x: (3 * Round.apply(x)).sum())(x)


result = slope(torch.tensor([0.2, 1.7]))
print(result)
