"""The function halves its tangent by its own rule, so each is 0.5."""

import torch


class Damped(torch.autograd.Function):
    @staticmethod
    def forward(x):
        return x * 4

    @staticmethod
    def setup_context(ctx, inputs, output):
        pass

    @staticmethod
    def jvp(ctx, tangent):
        return tangent / 2


@torch.compile(backend="aot_eager")
def push(x, direction):
    return torch.func.jvp(Damped.apply, (x,), (direction,))[1]


result = push(torch.arange(3.0), torch.ones(3))
print(result)
