"""Gradients of convolutions in halves on a GPU. Usage: half_convolutions.py [no-cudnn|fault]."""

import sys

import torch
import torch._inductor.config
import torch.nn.functional as F


def raise_weight_gradient(graph):
    backward = torch.ops.aten.convolution_backward.default
    for node in graph.find_nodes(op="call_function", target=backward):
        with graph.inserting_before(node):
            high = graph.call_function(torch.ops.aten.mul.Tensor, (node.args[1], 1.0625))
        high.meta.update(node.args[1].meta)
        node.update_arg(1, high)


torch.backends.cudnn.enabled = "no-cudnn" not in sys.argv
if "fault" in sys.argv:
    torch._inductor.config.post_grad_custom_pre_pass = raise_weight_gradient
for dtype in torch.bfloat16, torch.half:
    for batch, channels, size, window in (64, 16, 16, 3), (256, 3, 32, 7), (32, 64, 8, 1):
        x = torch.randn(batch, channels, size, size, device="cuda", dtype=dtype).relu()
        w = torch.randn(32, channels, window, window, device="cuda", dtype=dtype)
        y = torch.compile(lambda x, w: F.conv2d(x, w), dynamic=False)(x, w.requires_grad_())
        y.backward(torch.randn_like(y) / 16)
