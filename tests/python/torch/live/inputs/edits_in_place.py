"""A backend as PyTorch's tutorial writes one. It edits the module and returns its own method."""

import torch


def fast_gelu(module, _example_inputs):
    for node in module.graph.nodes:
        if node.target is torch.nn.functional.gelu:
            node.kwargs = {"approximate": "tanh"}
    module.recompile()
    return module.forward


@torch.compile(backend=fast_gelu)
def layer(x):
    return torch.nn.functional.gelu(x) * 2


layer(torch.linspace(0, 2, 8))
