"""One small function for each kind of the reference's work, on the device that is named.

The backend runs them eagerly. With `fault` it also changes the last element of each result.
"""

import sys

import torch
import torch.nn.functional as F

device = sys.argv[1]


def backend(graph, examples):
    def run(*inputs):
        (result,) = graph(*inputs)
        if "fault" in sys.argv:
            result = result.clone()
            result[(-1,) * result.dim()] += 1 + result.abs().max()
        return (result,)

    return run


def data(*shape, dtype=torch.float32):
    return torch.randn(*shape).to(device, dtype)


def integers(high, *shape):
    return torch.randint(high, shape).to(device)


CALLS = [
    (lambda x: F.gelu(x).tanh() / x.exp().sqrt() + x.erfc().log1p(), data(37, 301)),
    (lambda x: (x.sin() * 3).to(torch.bfloat16).relu().half(), data(1000, dtype=torch.float64)),
    (lambda x, y: x * y.conj() + 2j, *(data(2, 65, dtype=torch.complex64) for _ in range(2))),
    (lambda x: (x * 7 // 3 % 5).sum(0) + (x > 4).all(0), integers(100, 70, 9)),
    (lambda x: x.softmax(-1) + x.amax(0) + x.sum((0, 1)), data(45, 5000)),
    (lambda x: F.layer_norm(x.t(), (300,)), data(300, 7, dtype=torch.bfloat16)),
    (lambda x: x.prod(1), data(40, 5)),
    (lambda x, w: x @ w.t(), data(70, 3000), data(33, 3000)),
    (lambda x, w: x.transpose(1, 2) @ w, *(data(3, 90, 17, dtype=torch.float16) for _ in range(2))),
    (lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True), data(1, 2, 130, 32)),
    (lambda x, w: F.max_pool2d(F.conv2d(x, w, padding=1), 2), data(2, 8, 12, 12), data(4, 8, 3, 3)),
    (lambda w, i: torch.cat([w[i], w[:3].flip(0)]).cumsum(0), data(50, 40), integers(50, 20)),
    (lambda x, i: x.index_add(0, i, x).sort().values, data(30, 20), integers(30, 30)),
    (lambda x: torch.linalg.inv(x.sin() + 9 * torch.eye(8, device=device)), data(8, 8)),
]
for function, *inputs in CALLS:
    torch.compile(function, backend=backend)(*inputs)
