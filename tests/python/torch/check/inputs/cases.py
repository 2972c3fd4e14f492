"""Usage: cases.py NAME... Checks those pairs of kernels.py, and prints what is found."""

import functools
import sys

import kernels as k
import tgdb
import torch


def random(*shape, dtype=torch.float32, trains=False):
    return torch.randn(shape).to(dtype).requires_grad_(trains)


def labels():
    return torch.randint(50, [24]).masked_fill(torch.arange(24) % 8 == 3, -100)


def norm_inputs(dtype):
    return random(16, 64, dtype=dtype, trains=True), random(64, dtype=dtype, trains=True)


def heads(dtype):
    return [random(1, 2, 16, 8, dtype=dtype) for _ in range(3)]


torch.manual_seed(0)
rows, halves = random(16, 32), [random(*x, dtype=torch.half) for x in [(16, 32), (32, 8)]]
CASES = {
    "online": (k.online_softmax, k.softmax, rows.bfloat16()),
    "whole-tiles": (k.softmax_of_whole_tiles, k.softmax, rows),
    "rms": (k.RmsNorm.apply, k.rms_norm, norm_inputs(torch.bfloat16)),
    "tiled": (k.tiled_product, k.product, halves),
    "attention": (k.plain_attention, k.attention, heads(torch.bfloat16)),
    "loss": (k.fused_loss, k.loss, (random(24, 50, dtype=torch.half), labels())),
    "gelu": (k.gelu_by_exp, k.gelu, random(100)),
    "no-maximum": (k.softmax_without_maximum, k.softmax, rows),
    "one-tile": (k.softmax_of_one_tile, k.softmax, rows),
    "padding": (functools.partial(k.online_softmax, padding=0), k.softmax, rows.half()),
    "strides": (k.softmax_that_ignores_strides, k.softmax, rows),
    "one-pass": (k.one_pass_layer_norm, k.layer_norm, (rows, random(32))),
    "slipped": (k.SlippedRmsNorm.apply, k.rms_norm, norm_inputs(torch.bfloat16)),
    "accumulator": (functools.partial(k.tiled_product, accumulator=torch.half), k.product, halves),
    "squares": (k.product_of_squares, k.product, (random(16, 16), random(16, 16))),
    "scale": (functools.partial(k.plain_attention, scale=1.1), k.attention, heads(torch.bfloat16)),
    "count": (functools.partial(k.fused_loss, counts_all=True), k.loss, (random(24, 50), labels())),
    "angles": (functools.partial(k.wave, dtype=torch.bfloat16), k.wave, random(64).bfloat16()),
    "in-place": (k.double_in_place, k.double, random(64)),
    "unwritten": (k.double_of_whole_tiles, k.double, random(64)),
    "no-mask": (k.double_without_mask, k.double, random(64)),
    "varying": (k.double_with_a_race, k.double, random(64)),
}
for name in sys.argv[1:]:
    print(f"{name}: {tgdb.check(*CASES[name])}", flush=True)
