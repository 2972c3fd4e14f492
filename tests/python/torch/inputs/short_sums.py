"""Products of 8-bit floats on a GPU, on data that tries the accumulator of its tensor cores."""

import torch

torch.set_default_device("cuda")
KINDS = [
    lambda shape: (torch.randn(shape), torch.randn(shape)),
    lambda shape: (torch.rand(shape), torch.rand(shape)),
    lambda shape: (torch.ones(shape), torch.ones(shape)),
    lambda shape: (torch.randn(shape).relu(), torch.randn(shape)),
    lambda shape: (torch.randn(shape) ** 5, torch.randn(shape) ** 5),
    lambda shape: (torch.randn(shape).exp() - 1.65, torch.rand(shape)),
    lambda shape: (torch.eye(*shape) - torch.randn(shape).softmax(1), torch.rand(shape)),
    lambda shape: (torch.rand(shape) * torch.linspace(1, -1, shape[1]).sign(), torch.rand(shape)),
]


@torch.compile(dynamic=False)
def products(a, b, one):
    fast = torch._scaled_mm(a, b.t(), one, one, out_dtype=torch.float32, use_fast_accum=True)
    return torch._scaled_mm(a, b.t(), one, one, out_dtype=torch.float32), fast


for inner in (32, 256, 4096, 16384):
    for kind in KINDS:
        a, b = ((x * (448 / x.abs().max())).to(torch.float8_e4m3fn) for x in kind((256, inner)))
        products(a, b, torch.ones(()))
