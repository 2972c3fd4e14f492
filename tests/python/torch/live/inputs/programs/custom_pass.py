"""With 'fault', a custom pass takes x * 0.5 for x."""

import sys

import torch
import torch._inductor.config as ic


def fold_scale(g):  # my pass: wrongly assumes x*0.5 is x
    for n in list(g.nodes):
        if n.target == torch.ops.aten.mul.Tensor and n.args[1] == 0.5:
            n.replace_all_uses_with(n.args[0])
            g.erase_node(n)


if "fault" in sys.argv:
    ic.post_grad_custom_post_pass = fold_scale


def f(x, w):
    return torch.tanh((x @ w) * 0.5).sum(-1)


x, w = torch.randn(4, 8), torch.randn(8, 8)
print("maxerr", (torch.compile(f)(x, w) - f(x, w)).abs().max().item())
