"""Usage: narrow_types.py fp8|u16|int4 [fault]. With 'fault', relu is wrong."""

import sys

import torch
import torch._inductor.config as ic

if "fault" in sys.argv:
    ic.cpp.inject_relu_bug_TESTING_ONLY = "accuracy"


def fp8(x, w):
    s = torch.tensor(1.0)
    return torch._scaled_mm(
        x.relu().to(torch.float8_e4m3fn),
        w.to(torch.float8_e4m3fn).t(),
        s,
        s,
        out_dtype=torch.float32,
    )


def u16(x, w):
    return (x.relu() * 100).to(torch.uint16).to(torch.uint32).float() @ w


def int4(x, w):
    p = torch.ops.aten._convert_weight_to_int4pack_for_cpu((w.abs() * 4).int().clamp(0, 15), 1)
    return (
        torch.ops.aten._weight_int4pack_mm_for_cpu(
            x.relu().bfloat16(), p, 32, torch.full((1, 32, 2), 0.1).bfloat16()
        ).float()
        + 1
    )


f = globals()[sys.argv[1]]
x, w = torch.randn(16, 32), torch.randn(32, 32)
print("maxerr", (torch.compile(f)(x, w) - f(x, w)).abs().max().item())
