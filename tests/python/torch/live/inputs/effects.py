"""A right program whose compiled function has many side effects. It prints all that they change.

With the argument `undone`, tgdb treats it as it does a program with a GPU.
"""

import random
import sys
from pathlib import Path

import torch

if "undone" in sys.argv:
    import tgdb.torch.live.isolation

    tgdb.torch.live.isolation.can_fork.__code__ = (lambda: False).__code__

random.seed(1)
torch.manual_seed(1)
calls, seen, total = 0, [], torch.zeros(4).share_memory_()


class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.steps, self.norm = 0, torch.nn.BatchNorm1d(4)

    def forward(self, x):
        global calls
        calls += 1
        self.steps += 1
        y = torch.nn.functional.dropout(self.norm(x), 0.5) * random.random()
        seen.append(y.detach().sum())
        total.add_(y.detach().sum(0))
        print("inside", calls)
        with Path("log").open("a") as log:
            log.write(f"call {calls}\n")
        return y.sin() + torch.rand(3, 4)


model = Counter()
compiled = torch.compile(model)
scale = float(input())
for _ in range(2):
    compiled(torch.randn(3, 4) * scale).sum().backward()
print(calls, model.steps, random.random(), torch.rand(1).item(), Path("log").read_text().split())
print([x.tolist() for x in [*seen, total, model.norm.running_var, model.norm.weight.grad]])
