"""Triton kernels that work on rows: softmax, norms and cross entropy. `FAULT` plants a mistake."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

BLOCK = 256


@triton.jit
def whole_row_softmax_kernel(x, y, row_step, n, BLOCK: tl.constexpr, FAULT: tl.constexpr):
    row, at = tl.program_id(0), tl.arange(0, BLOCK)
    start = row * n if FAULT == "ignores the row stride" else row * row_step
    padding = 0.0 if FAULT == "pads with 0" else -float("inf")
    v = tl.load(x + start + at, at < n, padding).to(tl.float32)
    if FAULT != "subtracts no maximum":
        v -= tl.max(v)
    tl.store(y + row * n + at, tl.exp(v) / tl.sum(tl.exp(v)), at < n)


def whole_row_softmax(x, fault=""):
    x = x if x.stride(1) == 1 else x.contiguous()
    y, block = x.new_empty(x.shape), max(triton.next_power_of_2(x.shape[1]), 64)
    assert block <= 8192, "the row is too long"
    block = min(block, 2048) if fault == "caps its block" else block
    whole_row_softmax_kernel[(len(x),)](x, y, x.stride(0), x.shape[1], block, fault)
    return y


@triton.jit
def row_statistics(x, n, BLOCK: tl.constexpr, FAULT: tl.constexpr):
    top, total = 0.0 if FAULT == "starts its maximum at 0" else -float("inf"), 0.0
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        v = tl.load(x + at, at < n, -float("inf")).to(tl.float32)
        higher = tl.maximum(top, tl.max(v))
        if FAULT != "does not rescale its sum":
            total *= tl.exp(top - higher)
        total, top = total + tl.sum(tl.exp(v - higher)), higher
    return top, total


@triton.jit
def online_softmax_kernel(x, y, n, BLOCK: tl.constexpr, LOG: tl.constexpr, FAULT: tl.constexpr):
    row = tl.program_id(0) * n
    top, total = row_statistics(x + row, n, BLOCK, FAULT)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        v = tl.load(x + row + at, at < n).to(tl.float32) - top
        if not LOG:
            v = tl.exp2(v * 1.4426950408889634) / total
        elif FAULT == "takes the log of the softmax":
            v = tl.log(tl.exp(v) / total)
        else:
            v -= tl.log(total)
        tl.store(y + row + at, v, at < n)


def online_softmax(x, fault="", is_log=False):
    x = x.contiguous()
    y = x.new_empty(x.shape)
    online_softmax_kernel[(len(x),)](x, y, x.shape[1], BLOCK, is_log, fault)
    return y


def log_softmax(x, fault=""):
    return online_softmax(x, fault, is_log=True)


@triton.jit
def softmax_backward_kernel(y, dy, dx, n, BLOCK: tl.constexpr, FAULT: tl.constexpr):
    row, sums = tl.program_id(0) * n, tl.zeros([BLOCK], tl.float32)
    for start in range(0, 1 if FAULT == "sums one tile in backward" else n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        sums += tl.load(y + row + at, at < n, 0).to(tl.float32) * tl.load(dy + row + at, at < n, 0)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        along = tl.load(dy + row + at, at < n).to(tl.float32) - tl.sum(sums)
        tl.store(dx + row + at, tl.load(y + row + at, at < n) * along, at < n)


class Softmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, fault):
        y, ctx.fault = online_softmax(x), fault
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx, dy):
        (y,) = ctx.saved_tensors
        dy = dy if ctx.fault == "takes the gradient as contiguous" else dy.contiguous()
        dx = torch.empty_like(y)
        softmax_backward_kernel[(len(y),)](y, dy, dx, y.shape[1], BLOCK, ctx.fault)
        return dx, None


def trained_softmax(x, fault=""):
    return Softmax.apply(x, fault)


@triton.jit
def layer_norm_kernel(x, w, b, y, n, BLOCK: tl.constexpr, FAULT: tl.constexpr):
    row = tl.program_id(0) * n
    sums, squares = tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        sums += tl.load(x + row + at, at < n, 0).to(tl.float32)
    mean = tl.sum(sums) / (tl.cdiv(n, BLOCK) * BLOCK if FAULT == "counts its padding" else n)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        v = tl.load(x + row + at, at < n, 0).to(tl.float32)
        if FAULT == "centres its padding":
            v -= mean
        elif FAULT != "takes the variance in one pass":
            v = tl.where(at < n, v - mean, 0)
        squares += v * v
    variance = tl.sum(squares) / (n - 1 if FAULT == "divides by n - 1" else n)
    if FAULT == "takes the variance in one pass":
        variance -= mean * mean
    scale = tl.rsqrt(variance + 1e-5)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        v = (tl.load(x + row + at, at < n).to(tl.float32) - mean) * scale
        tl.store(y + row + at, v * tl.load(w + at, at < n) + tl.load(b + at, at < n), at < n)


def layer_norm(x, w, b, fault=""):
    x, y = x.contiguous(), x.new_empty(x.shape)
    layer_norm_kernel[(len(x),)](x, w.contiguous(), b.contiguous(), y, x.shape[1], BLOCK, fault)
    return y


@triton.jit
def welford_kernel(x, w, b, y, n, BLOCK: tl.constexpr):
    row, mean, squares, count = tl.program_id(0) * n, 0.0, 0.0, 0.0
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        v, own = tl.load(x + row + at, at < n, 0).to(tl.float32), tl.sum((at < n).to(tl.float32))
        own_mean = tl.sum(v) / own
        v, step = tl.where(at < n, v - own_mean, 0), own_mean - mean
        squares += tl.sum(v * v) + step * step * count * own / (count + own)
        mean, count = mean + step * own / (count + own), count + own
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        v = (tl.load(x + row + at, at < n).to(tl.float32) - mean) / tl.sqrt(squares / n + 1e-5)
        tl.store(y + row + at, v * tl.load(w + at, at < n) + tl.load(b + at, at < n), at < n)


def welford_layer_norm(x, w, b, fault=""):
    x, y = x.contiguous(), x.new_empty(x.shape)
    welford_kernel[(len(x),)](x, w.contiguous(), b.contiguous(), y, x.shape[1], BLOCK)
    return y


@triton.jit
def rms_norm_kernel(x, w, y, scales, n, BLOCK: tl.constexpr, FAULT: tl.constexpr):
    row, squares = tl.program_id(0) * n, tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        v = tl.load(x + row + at, at < n, 0)
        squares += v * v if FAULT == "squares in f16" else v.to(tl.float32) * v
    if FAULT == "adds eps after the root":
        scale = 1 / (tl.sqrt(tl.sum(squares) / n) + 1e-6)
    else:
        scale = tl.rsqrt(tl.sum(squares) / n + (1e-5 if FAULT == "has eps 1e-5" else 1e-6))
    tl.store(scales + tl.program_id(0), scale)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        unit = (tl.load(x + row + at, at < n) * scale).to(y.dtype.element_ty)
        tl.store(y + row + at, unit * tl.load(w + at, at < n), at < n)


@triton.jit
def rms_backward_kernel(x, w, scales, dy, dx, dw, n, BLOCK: tl.constexpr, FAULT: tl.constexpr):
    row, sums = tl.program_id(0) * n, tl.zeros([BLOCK], tl.float32)
    scale = tl.load(scales + tl.program_id(0))
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        along = tl.load(x + row + at, at < n, 0) * scale * tl.load(dy + row + at, at < n, 0)
        if FAULT == "adds to dw without atomics":
            tl.store(dw + at, tl.load(dw + at, at < n) + along, at < n)
        else:
            tl.atomic_add(dw + at, along, at < n)
        sums += along if FAULT == "leaves w out of a sum" else along * tl.load(w + at, at < n, 0)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        weighted = tl.load(dy + row + at, at < n).to(tl.float32) * tl.load(w + at, at < n)
        unit = tl.load(x + row + at, at < n) * scale
        tl.store(dx + row + at, (weighted - unit * tl.sum(sums) / n) * scale, at < n)


class RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, w, fault):
        x, w, ctx.fault = x.contiguous(), w.contiguous(), fault
        y, scales = x.new_empty(x.shape), x.new_empty(len(x), dtype=torch.float32)
        rms_norm_kernel[(len(x),)](x, w, y, scales, len(w), BLOCK, fault)
        ctx.save_for_backward(x, w, scales)
        return y

    @staticmethod
    def backward(ctx, dy):
        x, w, scales = ctx.saved_tensors
        make = scales.new_empty if ctx.fault == "does not clear dw" else scales.new_zeros
        dx, dw = x.new_empty(x.shape), make(len(w))
        arguments = x, w, scales, dy.contiguous(), dx, dw, len(w), BLOCK, ctx.fault
        rms_backward_kernel[(len(x),)](*arguments)
        return dx, dw.to(w.dtype), None


def rms_norm(x, w, fault=""):
    return RmsNorm.apply(x, w, fault)


@triton.jit
def cross_entropy_kernel(x, labels, losses, dx, n, BLOCK: tl.constexpr, FAULT: tl.constexpr):
    row, label = tl.program_id(0) * n, tl.load(labels + tl.program_id(0))
    whole = n // BLOCK * BLOCK if FAULT == "drops the last tile" and n > BLOCK else n
    top, total = row_statistics(x + row, whole, BLOCK, FAULT)
    own = tl.load(x + row + label, label >= 0, 0).to(tl.float32)
    tl.store(losses + tl.program_id(0), tl.where(label >= 0, top - own + tl.log(total), 0))
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        v = tl.exp(tl.load(x + row + at, at < n).to(tl.float32) - top) / total
        v -= (at == label).to(tl.float32)
        if FAULT != "gives ignored rows a gradient":
            v = tl.where(label >= 0, v, 0)
        tl.store(dx + row + at, v, at < n)


class CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, labels, fault):
        x, ctx.fault = x.contiguous(), fault
        losses = x.new_empty(len(x), dtype=torch.float32)
        dx = x if fault == "keeps the gradient in its input" else x.new_empty(x.shape)
        cross_entropy_kernel[(len(x),)](
            x, labels.contiguous(), losses, dx, x.shape[1], BLOCK, fault
        )
        ctx.dx, ctx.count = dx, len(x) if fault == "counts ignored rows" else (labels >= 0).sum()
        return (losses.sum() / ctx.count).to(x.dtype)

    @staticmethod
    def backward(ctx, dy):
        dy = 1 if ctx.fault == "takes the arriving gradient for 1" else dy.float()
        return (ctx.dx.float() * (dy / ctx.count)).to(ctx.dx.dtype), None, None


def cross_entropy(x, labels, fault=""):
    return CrossEntropy.apply(x, labels, fault)


def softmax_reference(x):
    return x.softmax(-1)


def log_softmax_reference(x):
    return x.log_softmax(-1)


def layer_norm_reference(x, w, b):
    return F.layer_norm(x, x.shape[-1:], w, b)


def rms_norm_reference(x, w):
    wide = x.float()
    return (wide * (wide.square().mean(-1, keepdim=True) + 1e-6).rsqrt()).to(x.dtype) * w


def cross_entropy_reference(x, labels):
    return F.cross_entropy(x, labels)
