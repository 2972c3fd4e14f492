"""Usage: control_flow.py cond|loop|sc|flex [fault]. With 'fault', relu is wrong."""

import sys

import torch
import torch._inductor.config as ic

if "fault" in sys.argv:
    ic.cpp.inject_relu_bug_TESTING_ONLY = "accuracy"
from torch._higher_order_ops.scan import scan
from torch.nn.attention.flex_attention import flex_attention


def cond(x):
    return torch.cond(x.sum() > 0, lambda t: t.sin(), lambda t: t.relu() * 2, (x,))


def loop(x):
    return torch.while_loop(
        lambda i, t: i < 3, lambda i, t: (i + 1, t.relu() - 0.5), (torch.tensor(0), x)
    )[1]


def sc(x):
    return scan(lambda c, t: ((c + t).relu(), c * 2), torch.zeros(8), x)[1]


def flex(x):
    q = x.view(1, 1, 4, 8).repeat(1, 2, 4, 2)
    return flex_attention(q, q * 0.5, q + 1, score_mod=lambda s, b, h, i, j: s.relu() * (i - j))


f = globals()[sys.argv[1]]
c = torch.compile(f, fullgraph=True)
torch.manual_seed(0)
with torch.no_grad():
    for off in (1, -1):
        x = torch.randn(4, 8) + off
        print("maxerr", (c(x) - f(x)).abs().max().item())
