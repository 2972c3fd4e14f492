"""A custom pass turns cos into sin in the backward graph alone."""

import torch
import torch._inductor.config as ic

aten = torch.ops.aten


def bad_bwd(g):  # wrong only in the backward graph
    if any("tangents" in n.name for n in g.nodes):
        for n in g.nodes:
            if n.target == aten.cos.default:
                n.target = aten.sin.default


ic.post_grad_custom_post_pass = bad_bwd
x = torch.randn(8, requires_grad=True)
torch.compile(lambda x: x.sin())(x).sum().backward()
print("grad maxerr", (x.grad - x.cos()).abs().max().item())
