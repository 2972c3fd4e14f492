"""The method's code is swapped, as a reloader does, so the second call gives [-1, -1]."""

import torch


class Rule:
    def apply(self, x):
        return x + 1


def edited(self, x):
    return x - 2


rule = Rule()


@torch.compile(backend="aot_eager")
def run(x):
    return rule.apply(x)


run(torch.ones(2))
Rule.apply.__code__ = edited.__code__
result = run(torch.ones(2))
print(result)
