# The host's summaries and a device's agree, tell any change of bits, and measure distances.
# REQUIRES: torch
# RUN: PYTHONPATH=%R/scripts/python tgdb record -o unused --args $TGDB_PYTHON %s | grep -x checked
import math

import torch
from tgdb.torch.record import eager, summaries


def on_host(x):
    return summaries.FORMAT.unpack(summaries.Host().add(summaries.numbers_of(x)))


def distance(a, b):
    return math.dist(on_host(a)[4:], on_host(b)[4:]) / 2


def check():
    torch.manual_seed(0)
    special = torch.tensor([1.0, math.nan, math.inf, -math.inf, torch.finfo().min, -0.0])
    tensors = [torch.randn(size) for size in (0, 1, 511, 512, 513, 10_000)] + [special]
    tensors += [torch.randn(70, 90).T, torch.randn(9).bfloat16(), torch.tensor(3.0)]
    tensors += [torch.randn(3000).double(), torch.arange(-5, 900), special.double()]
    numbers = [*map(summaries.numbers_of, tensors)]
    stages = {x.dtype: summaries.Stage(x, 4 * summaries.BLOCK) for x in numbers}
    staged = [stages[x.dtype].add(x) for x in numbers]
    for stage in stages.values():
        stage.finish()
    for x, summary in zip(tensors, map(summaries.FORMAT.unpack, staged)):
        assert summary[:2] == on_host(x)[:2], x
        assert all(math.isclose(a, b, abs_tol=1e-9) for a, b in zip(summary, on_host(x))), x

    x = torch.randn(100, 1000)
    nudged, negated = x.clone(), x.clone()
    nudged[99, 999] = nudged[99, 999].nextafter(torch.tensor(9.0))
    negated[0, 1:4:2] *= -1
    assert len({on_host(y)[0] for y in (x, nudged, negated, x.flip(0), x.flip(1))}) == 5
    assert on_host(x.T.contiguous().T) == on_host(x)
    noises = [torch.randn_like(x) * 1e-3 for _ in range(50)]
    shares = sorted(distance(x, x + noise) / noise.norm() for noise in noises)
    assert 0.1 < shares[0] < 0.7 < shares[25] < 1.3 < shares[-1] < 3, shares


with eager.paused():
    check()
print("checked")
