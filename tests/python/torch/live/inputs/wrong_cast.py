"""Usage: wrong_cast.py DEVICE [FAULT]. A float8 linear layer with scales from its data, in which a
small change before the cast, or a cast towards zero, plants a fault."""

import sys

import torch
from torch._inductor import config, lowering
from torch._inductor.virtualized import ops

E4M3, convert = torch.float8_e4m3fn, torch.ops.prims.convert_element_type.default
lower_cast = lowering.lowerings[convert]


def cast_of_less(x, dtype):
    return lower_cast(lowering.mul(x, 0.99) if dtype == E4M3 else x, dtype)


def cut_short(value):
    bits = ops.to_dtype_bitcast(value, torch.int32, torch.float32)
    kept = ops.bitwise_and(bits, ops.constant(-(1 << 20), torch.int32))
    return ops.to_dtype_bitcast(kept, torch.float32, torch.int32)


def cast_towards_zero(x, dtype):
    return lower_cast(lowering.make_pointwise(cut_short)(x) if dtype == E4M3 else x, dtype)


def quantize(x):
    scale = x.abs().amax().float() / 448
    return (x.float() / scale).clamp(-448, 448).to(E4M3), scale


def layer(x, w):
    (a, of_a), (b, of_b) = quantize(torch.tanh(x.float())), quantize(w)
    return torch._scaled_mm(a, b.t(), of_a, of_b, out_dtype=torch.bfloat16)


config.fx_graph_cache = torch._functorch.config.enable_autograd_cache = len(sys.argv) < 3
if "less" in sys.argv:
    lowering.lowerings[convert] = cast_of_less
if "towards-zero" in sys.argv:
    lowering.lowerings[convert] = cast_towards_zero
x, w = (torch.randn(128, 256, dtype=torch.bfloat16, device=sys.argv[1]) for _ in range(2))
torch.compile(layer)(x, w)
