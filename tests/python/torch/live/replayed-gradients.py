# A replay's gradient is right, wrong or in doubt, at any scale, and rounding never makes it wrong.
# REQUIRES: torch
# RUN: "$TGDB_PYTHON" %s %S/../../../../core/format/python/history.py
import sys
from pathlib import Path

import torch

HISTORY = {"has_earlier_call": False, "trained": {0: "x"}, "overwrites": False, "output_count": 1}
names = {"torch": torch, "HISTORY": HISTORY | {"rounding": 2**-23, "tolerance": 0.002}}
exec(Path(sys.argv[1]).read_text(), names)


def verdict(compiled, eager, x):
    _, expected = names["call_with_history"](lambda x: [eager(x)], [x.clone()], is_truth=True)
    _, got = names["call_with_history"](lambda x: [compiled(x)], [x.clone()])
    assert not names["wrong_gradient"](expected, expected)  # as repro.py asks
    if names["wrong_gradient"](got, expected):
        return "wrong"
    return "in doubt" if names["wrong_gradient"](got, expected, counts_doubts=True) else "right"


def in_f64(function):
    return lambda x: function(x.double()).float()


def cancels(x):
    """Its gradient is zero."""
    return (x * 1e6).softmax(0).sum() + (x.sin() ** 2 + x.cos() ** 2) * 1e6


x = torch.linspace(0.1, 3, 40)
assert verdict(in_f64(torch.tanh), torch.tanh, x) == "right"
assert verdict(lambda x: x.sin() * 2e-9, lambda x: x.sin() * 1e-9, x) == "wrong"
assert verdict(lambda x: x.sin() * 1.0005, torch.sin, x) == "in doubt"
assert verdict(lambda x: x.sin() * torch.nan, torch.sin, x) == "wrong"
assert verdict(in_f64(cancels), cancels, x) != "wrong"
step = torch.tensor([0.1])
assert (
    verdict(in_f64(lambda x: (x * 10 - 1).relu()), lambda x: (x * 10 - 1).relu(), step) != "wrong"
)
