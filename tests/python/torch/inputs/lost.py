"""A script whose failure lies in a pass of its own, which no graph can hold."""

import torch
import torch._inductor.config


def cosine_for_sine(graph):
    for node in graph.nodes:
        if node.target is torch.ops.aten.sin.default:
            node.target = torch.ops.aten.cos.default


torch._inductor.config.post_grad_custom_post_pass = cosine_for_sine
print(torch.compile(lambda x: x.sin() + 1)(torch.arange(4.0)))
