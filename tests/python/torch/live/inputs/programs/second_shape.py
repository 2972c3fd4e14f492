"""With 'fault', a lowering of mean keeps the first size that it saw."""

import sys

import torch
from torch._inductor import lowering as L

if "fault" in sys.argv:  # the lowering of mean bakes in the first size it sees, without a guard
    from torch._inductor.virtualized import V

    @L.register_lowering(torch.ops.aten.mean.dim, type_promotion_kind=None)
    def mean(x, axis, keepdim=False, *, dtype=None):
        n = x.get_size()[axis[0]]
        n = int(n.subs(V.graph.sizevars.shape_env.backed_var_to_val))
        return L.mul(L.sum_(x, axis, keepdim), 1.0 / n)


def f(x):
    return x.sin().mean(dim=1) + 1


c = torch.compile(f, dynamic=True)
for n in (8, 13):
    x = torch.randn(4, n)
    print(n, "maxerr", (c(x) - f(x)).abs().max().item())
