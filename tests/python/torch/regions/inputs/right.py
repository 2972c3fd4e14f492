"""Usage: right.py DEVICE FUNCTION... Each is called twice, with data that takes another path."""

import sys

import torch
from torch._higher_order_ops.associative_scan import associative_scan
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

torch.manual_seed(0)
DEVICE = sys.argv[1]
SCAN_MODE = "generic" if DEVICE == "cpu" else "pointwise"
WEIGHT = torch.randn(8, 8, device=DEVICE) / 3


def counter():
    return torch.zeros((), dtype=torch.int64, device=DEVICE)


def nested(x, w):
    def turn(i, v):
        return i + 1, torch.cond(v.mean() > 0, lambda t: t - 1, lambda t: (t @ w).abs(), (v,))

    return torch.while_loop(lambda i, v: i < 4, turn, (counter(), x))[1]


def converging(x, w):
    """Rounding decides how many turns it takes."""

    def turn(n, v, change):
        new = (v @ w).tanh() * 0.7 + x
        return n + 1, new, (new - v).abs().max()

    start = counter(), x.clone(), x.new_ones(())
    return torch.while_loop(lambda n, v, change: (change > 3e-7) & (n < 80), turn, start)[:2]


def recurrence(x, w):
    def combine(a, b):
        return a[0] * b[0], a[1] * b[0] + b[1]

    return associative_scan(combine, (x.sigmoid(), x), 0, combine_mode=SCAN_MODE)[1]


def running_product(x, w):
    return associative_scan(torch.mul, x, 0, combine_mode=SCAN_MODE)


def mapped(x, w):
    return map_rows(lambda row: (row @ w).sin(), x)


def branching(x, w):
    return torch.cond(x.sum() > 0, lambda t: (t @ w).relu(), lambda t: t.sin() * 2, (x,)) * 3


def looping(x, w):
    return torch.while_loop(
        lambda i, v: i < 3, lambda i, v: (i + 1, (v @ w).tanh()), (counter(), x)
    )[1]


def recurrent(x, w):
    def step(state, row):
        state = (state @ w + row).tanh()
        return state * 0.9, state * 2

    last, states = scan(step, x.new_zeros(8), x)
    return states.sum(0) + last


@torch.compiler.nested_compile_region
def block(x, w):
    return torch.nn.functional.layer_norm(x + (x @ w).relu(), [8])


def layers(x, w):
    return block(block(x, w), w * 2)


MASK = create_block_mask(lambda b, h, i, j: i >= j, None, None, 16, 16, device=DEVICE)


def attending(x, w):
    q = x.view(1, 1, 4, 8).repeat(1, 2, 4, 2)
    return flex_attention(
        q, q[:, :1] / 2, q[:, 1:] + 1, lambda s, b, h, i, j: s + w[h, j % 8], MASK, enable_gqa=True
    )


for name in sys.argv[2:]:
    compiled, trains = (
        torch.compile(globals()[name.removesuffix("+grad")], fullgraph=True),
        "+" in name,
    )
    for shift in (1, -1):
        inputs = [
            x.requires_grad_(trains)
            for x in (torch.randn(4, 8, device=DEVICE) + shift, WEIGHT.clone())
        ]
        with torch.set_grad_enabled(trains):
            result = compiled(*inputs)
        if trains:
            result.square().sum().backward()
