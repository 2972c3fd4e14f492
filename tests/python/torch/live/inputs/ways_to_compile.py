"""Each function is compiled in another way that people use, by a backend that gets it wrong."""

import functools

import torch
from torch._dynamo.backends.common import aot_autograd


def swap(module, _example_inputs):
    for node in module.graph.nodes:
        if node.target in (torch.sin, torch.ops.aten.sin.default):
            node.target = torch.ops.aten.tanh.default
    module.recompile()
    return module.forward


def eager(module, example_inputs):
    return swap(module, example_inputs)


class Swapper:
    def __call__(self, module, example_inputs):
        return swap(module, example_inputs)


def folding(module, example_inputs):
    example_inputs[0].data.mul_(2)
    return module.forward


def trying(module, example_inputs):
    module(*example_inputs)
    return module.forward


x, layer = torch.linspace(1, 2, 4), torch.nn.Linear(4, 2)
torch._dynamo.optimize(swap)(lambda x: torch.sin(x))(x)
torch.compile(lambda x: torch.sin(x), backend=eager)(x)
torch.compile(lambda x: torch.sin(x), backend=Swapper())(x)
torch.compile(lambda x: torch.sin(x), backend=functools.partial(swap))(x)
torch.compile(lambda x: torch.sin(x), backend=aot_autograd(fw_compiler=swap))(x)
torch.compile(lambda x: layer(x), backend=folding)(x)
torch.compile(lambda x: x.add_(1), backend=trying)(x)
