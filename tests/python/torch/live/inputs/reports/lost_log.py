"""Each call leaves one entry in the log."""

import torch


def build():
    log = []

    class Probe:
        def note(self, x):
            log.append(x.dim())

    def step(x):
        Probe().note(x)
        return x * 2

    return torch.compile(step, backend="aot_eager"), log


step, result = build()
step(torch.ones(2))
print(result)
