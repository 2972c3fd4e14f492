"""The counter gains 10 and then one for each of the four tests, so 14 in each call."""

import torch

tests = torch.zeros(())


def settle(x):
    tests.add_(10)

    def unsettled(v):
        tests.add_(1)
        return v.sum() < 16

    return torch.while_loop(unsettled, lambda v: (v * 2,), (x,))[0]


fast = torch.compile(settle)
with torch.no_grad():
    fast(torch.ones(2))
    fast(torch.ones(2))
result = tests
print(result)
