"""Right and wrong kernels for the CPU, which work as real ones do: in tiles, on raw memory."""

import ctypes
import itertools
import math

import torch
import torch.nn.functional as F


def softmax(x):
    return x.softmax(-1)


def online_softmax(x, tile=32, padding=-math.inf):
    top, total = torch.full_like(x[:, :1].float(), -math.inf), 0
    for part in x.float().split(max(tile, x.shape[1] // 256 * 32), 1):
        part = F.pad(part, (0, -part.shape[1] % tile), value=padding)
        higher = torch.maximum(top, part.amax(1, keepdim=True))
        total = total * (top - higher).exp() + (part - higher).exp().sum(1, keepdim=True)
        top = higher
    return (torch.exp2((x.float() - top) * math.log2(math.e)) / total).to(x.dtype)


def softmax_without_maximum(x):
    return (x.float().exp() / x.float().exp().sum(-1, keepdim=True)).to(x.dtype)


def softmax_of_one_tile(x):
    return (x - x.amax(-1, keepdim=True)).exp() / (x - x.amax(-1, keepdim=True))[:, :32].exp().sum(
        -1, keepdim=True
    )


def softmax_that_ignores_strides(x):
    flat = (ctypes.c_float * x.numel()).from_address(x.data_ptr())
    return torch.frombuffer(flat, dtype=x.dtype).view(x.shape).softmax(-1)


def softmax_of_whole_tiles(x):
    assert x.shape[1] % 16 == 0, f"{x.shape[1]} columns are no multiple of 16"
    return online_softmax(x, 16)


def layer_norm(x, weight):
    return F.layer_norm(x, x.shape[-1:], weight)


def one_pass_layer_norm(x, weight):
    mean = x.mean(-1, keepdim=True)
    variance = (x * x).mean(-1, keepdim=True) - mean * mean
    return (x - mean) * (variance + 1e-5).rsqrt() * weight


class RmsNorm(torch.autograd.Function):
    """It rounds the normalised values, as Llama's does."""

    slip = 1

    @classmethod
    def forward(cls, context, x, weight):
        scale = (x.float().square().mean(-1, keepdim=True) + 1e-6).rsqrt()
        context.save_for_backward(x, weight, scale)
        return (x * scale).to(x.dtype) * weight

    @classmethod
    def backward(cls, context, gradient):
        x, weight, scale = context.saved_tensors
        unit, weighted = x * scale, (gradient * weight).float()
        along = unit * (unit * weighted).mean(-1, keepdim=True) * cls.slip
        return ((weighted - along) * scale).to(x.dtype), (gradient * unit).sum(0).to(x.dtype)


class SlippedRmsNorm(RmsNorm):
    slip = 0.8


def rms_norm(x, weight):
    return F.rms_norm(x.float(), x.shape[-1:], weight.float(), 1e-6).to(x.dtype)


def product(a, b):
    return a @ b


def tiled_product(a, b, accumulator=torch.float32):
    total, step = 0, max(16, a.shape[1] // 256)
    for left, right in zip(a.split(step, 1), b.split(step, 0)):
        total = (total + left.float() @ right.float()).to(accumulator)
    return total.to(a.dtype)


def product_of_squares(a, b):
    return a[:, : len(a)] @ b[: len(a)]


def attention(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def plain_attention(q, k, v, diagonal=1, scale=1):
    scores = q @ k.transpose(-1, -2) * (scale / q.shape[-1] ** 0.5)
    hidden = torch.ones(scores.shape[-2:], dtype=torch.bool).triu(diagonal)
    return scores.masked_fill(hidden, -math.inf).softmax(-1) @ v


def loss(logits, labels):
    return F.cross_entropy(logits, labels)


def fused_loss(logits, labels, counts_all=False):
    kept = labels >= 0
    own = logits.float().gather(1, labels.clamp(min=0)[:, None])[:, 0]
    total = ((logits.float().logsumexp(1) - own) * kept).sum()
    return (total / (len(labels) if counts_all else kept.sum())).to(logits.dtype)


def gelu(x):
    return F.gelu(x, approximate="tanh")


def gelu_by_exp(x):
    inner = math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)
    return x * (1 - 1 / ((2 * inner).exp() + 1))


def double(x):
    return x * 2


def double_in_place(x):
    return x.mul_(2).clone()


def double_of_whole_tiles(x):
    result, count = torch.empty(x.shape), len(x) // 32 * 32 or len(x)
    result[:count] = x[:count] * 2
    return result


def double_without_mask(x):
    result, padded = torch.empty(x.shape), F.pad(x * 2, (0, -len(x) % 32))
    ctypes.memmove(result.data_ptr(), padded.data_ptr(), padded.nbytes)
    return result


def double_that_crashes(x):
    return ctypes.string_at(0) if len(x) > 40 else x * 2


def double_with_a_race(x, calls=itertools.count()):  # noqa: B008
    return x * 2 + next(calls) % 2


def wave(x, dtype=torch.float32):
    return (x * torch.arange(len(x), dtype=dtype).cos()).to(x.dtype)
