"""With 'fault', a decomposition of softplus overflows on the fourth batch."""

import copy
import sys

import torch
import torch.nn as nn
import torch.nn.functional as F
from torch._inductor.decomposition import decompositions

if "fault" in sys.argv:
    decompositions[torch.ops.aten.softplus.default] = lambda x, beta=1, threshold=20: torch.log1p(
        torch.exp(x)
    )


def train(m, fn):
    opt = torch.optim.SGD(m.parameters(), 1e-4)
    g = torch.Generator().manual_seed(1)
    out = []
    for step in range(5):
        x = torch.randn(8, 8, generator=g) * (300 if step == 3 else 1)
        loss = fn(m, x)
        opt.zero_grad()
        loss.backward()
        opt.step()
        out.append(round(loss.item(), 4))
    return out


def loss_fn(m, x):
    return F.layer_norm(F.softplus(m(x)), (8,))[:, 0].mean()


torch.manual_seed(0)
m = nn.Linear(8, 8)
m2 = copy.deepcopy(m)
print(train(m, loss_fn))
print(train(m2, torch.compile(loss_fn)))
