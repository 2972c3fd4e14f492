"""Usage: flex_cuda.py CASE... A case that starts with `wrong_` spoils a line of a template."""

import sys
import types

import torch
from torch._inductor import config, lowering
from torch._inductor.kernel.flex import flex_attention as kernels
from torch.nn.attention.flex_attention import AuxRequest, create_block_mask, flex_attention

FORWARD, BACKWARD = (
    torch.ops.higher_order.flex_attention,
    torch.ops.higher_order.flex_attention_backward,
)
lower_forward, lower_backward = lowering.lowerings[FORWARD], lowering.lowerings[BACKWARD]


def spoil(template, right, wrong):
    render = template.template.render
    if not isinstance(template.template, types.SimpleNamespace):
        template.template = types.SimpleNamespace(
            render=lambda *args, **more: render(*args, **more).replace(right, wrong)
        )


def with_larger_total(*args, **keywords):
    spoil(kernels.flex_attention_template, "acc / l_i[:, None]", "acc / (l_i[:, None] + 0.25)")
    return lower_forward(*args, **keywords)


def with_larger_gradient(*args, **keywords):
    spoil(kernels.flex_attention_backward_template, "dq *= SM_SCALE", "dq *= SM_SCALE * 1.25")
    return lower_backward(*args, **keywords)


def random(*shape, dtype=torch.bfloat16, trains=False):
    return torch.randn(shape, device="cuda", dtype=dtype, requires_grad=trains)


def window():
    mask = create_block_mask(lambda b, h, i, j: (i >= j) & (i - j < 128), None, None, 512, 512)
    q, k, v = (random(2, 4, 512, 64) for _ in range(3))
    torch.compile(flex_attention)(q, k, v, lambda s, b, h, i, j: s - 0.01 * (i - j), mask)


def training():
    documents, bias = torch.arange(256, device="cuda") // 100, random(4, 256, trains=True)
    mask = create_block_mask(lambda b, h, i, j: documents[i] == documents[j], None, None, 256, 256)

    def capped(s, b, h, i, j):
        return 20 * torch.tanh(s / 20) + bias[h, j]

    def layer(q, k, v):
        out, more = flex_attention(
            q * 2, k, v, capped, mask, enable_gqa=True, return_aux=AuxRequest(lse=True)
        )
        return out * more.lse[..., None].sigmoid()

    inputs = [random(2, heads, 256, 32, trains=True) for heads in (4, 2, 2)]
    torch.compile(layer)(*inputs).square().sum().backward()


def small(trains=False):
    def layer(q, k, v):
        options = {"BACKEND": "TRITON"}
        return flex_attention(q, k, v, lambda s, b, h, i, j: s * 2, kernel_options=options).tanh()

    return torch.compile(layer)(*(random(1, 1, 4, 16, dtype=None, trains=trains) for _ in range(3)))


def wrong_forward():
    lowering.lowerings[FORWARD] = with_larger_total
    small()


def wrong_backward():
    lowering.lowerings[BACKWARD] = with_larger_gradient
    small(trains=True).square().sum().backward()


config.fx_graph_cache = torch._functorch.config.enable_autograd_cache = "wrong" not in sys.argv[1]
for case in sys.argv[1:]:
    globals()[case]()
