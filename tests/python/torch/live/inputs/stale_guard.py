"""Without its guard, the third call runs stale code.

Usage: stale_guard.py THREADS right|wrong [forks-differ]
"""

import os
import sys

import torch

torch.set_num_threads(int(sys.argv[1]))
if "forks-differ" in sys.argv:
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
scale = 2


def kept_guards(guards):
    return ["right" in sys.argv or "scale" not in guard.name for guard in guards]


@torch.compile(backend="aot_eager", options={"guard_filter_fn": kept_guards})
def scaled(x):
    return (x @ x).relu().sum(0) * scale


x = torch.randn(512, 512).tanh()  # large enough for several threads
scaled(x)
scaled(x)
scale = 3
scaled(x)
