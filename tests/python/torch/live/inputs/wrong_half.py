"""A block in bf16, whose tanh a pass multiplies by the argument."""

import sys

import torch
import torch._inductor.config


def scale_tanh(graph):
    for node in graph.find_nodes(op="call_function", target=torch.ops.aten.tanh.default):
        with graph.inserting_after(node):
            high = graph.call_function(torch.ops.aten.mul.Tensor, (node, float(sys.argv[1])))
        high.meta.update(node.meta)
        node.replace_all_uses_with(high, lambda user, high=high: user is not high)


def block(x, up, down, out):
    return (x + (x @ up).tanh() @ down * 0.2) @ out


def weights(rows, columns):
    return (torch.randn(rows, columns) / rows**0.5).bfloat16()


torch._inductor.config.post_grad_custom_pre_pass = scale_tanh
x = torch.randn(64, 256).bfloat16()
torch.compile(block)(x, weights(256, 2048), weights(2048, 256), weights(256, 256))
