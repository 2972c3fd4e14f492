"""Triton kernels for activations, rotary embeddings and scans. `FAULT` plants a mistake."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

BLOCK = 256


@triton.jit
def gelu_kernel(x, y, n, BLOCK: tl.constexpr, FAULT: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + at, at < n).to(tl.float32)
    if FAULT == "is the tanh form":
        v *= tl.sigmoid(1.5957691216057308 * (v + 0.044715 * v * v * v))
    else:
        v *= 0.5 * (1 + tl.erf(v * 0.7071067811865476))
    tl.store(y + at, v, at <= n if FAULT == "stores one element more" else at < n)


def gelu(x, fault=""):
    x, y = x.contiguous(), x.new_empty(x.shape)
    tiles = triton.cdiv(x.numel(), BLOCK)
    tiles = max(x.numel() // BLOCK, 1) if fault == "rounds its grid down" else tiles
    gelu_kernel[(tiles,)](x, y, x.numel(), BLOCK, fault)
    return y


@triton.jit
def swiglu_kernel(a, b, dy, y, db, n, BLOCK: tl.constexpr, FAULT: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    gate, up = tl.load(a + at, at < n).to(tl.float32), tl.load(b + at, at < n).to(tl.float32)
    share = tl.exp(gate) / (1 + tl.exp(gate)) if FAULT == "overflows exp" else tl.sigmoid(gate)
    if dy is None:
        tl.store(y + at, gate * share * up, at < n)
    else:
        arriving = tl.load(dy + at, at < n).to(tl.float32)
        slope = share if FAULT == "holds the sigmoid constant" else share * (1 + gate * (1 - share))
        tl.store(y + at, arriving * up * slope, at < n)
        tl.store(db + at, arriving * gate * share, at < n)


class Swiglu(torch.autograd.Function):
    @staticmethod
    def forward(ctx, a, b, fault):
        assert a.shape == b.shape, "nothing is broadcast"
        a, b, y, ctx.fault = a.contiguous(), b.contiguous(), a.new_empty(a.shape), fault
        ctx.save_for_backward(a, b)
        swiglu_kernel[(triton.cdiv(a.numel(), BLOCK),)](a, b, None, y, y, a.numel(), BLOCK, fault)
        return y

    @staticmethod
    def backward(ctx, dy):
        a, b = ctx.saved_tensors
        da, db, grid = a.new_empty(a.shape), a.new_empty(a.shape), (triton.cdiv(a.numel(), BLOCK),)
        swiglu_kernel[grid](a, b, dy.contiguous(), da, db, a.numel(), BLOCK, ctx.fault)
        return da, db, None


def swiglu(a, b, fault=""):
    return Swiglu.apply(a, b, fault)


@triton.jit
def rotary_kernel(x, y, length, half, sign, BLOCK: tl.constexpr, FAULT: tl.constexpr):
    row = tl.program_id(0)
    position = row % length
    if FAULT == "holds positions in bf16":
        position = position.to(tl.float32).to(tl.bfloat16)
    for start in range(0, half, BLOCK):
        at = start + tl.arange(0, BLOCK)
        rate = tl.exp2(at / half * -13.287712379549449)
        if FAULT == "holds its rates in f16":
            rate = rate.to(tl.float16).to(tl.float32)
        angle, first = position.to(tl.float32) * rate, row * 2 * half + at
        a = tl.load(x + first, at < half).to(tl.float32)
        b = tl.load(x + first + half, at < half).to(tl.float32)
        tl.store(y + first, a * tl.cos(angle) - b * tl.sin(angle) * sign, at < half)
        tl.store(y + first + half, b * tl.cos(angle) + a * tl.sin(angle) * sign, at < half)


def _rotated(x, sign, fault):
    heads, length, width = x.shape
    x = x.contiguous()
    y = x if fault == "works in place" else x.new_empty(x.shape)
    rotary_kernel[(heads * length,)](x, y, length, width // 2, sign, 64, fault)
    return y


class Rotary(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, fault):
        ctx.fault = fault
        return _rotated(x, 1.0, fault)

    @staticmethod
    def backward(ctx, dy):
        return _rotated(dy, 1.0 if ctx.fault == "turns the same way back" else -1.0, ""), None


def rotary(x, fault=""):
    return Rotary.apply(x, fault)


@triton.jit
def cumsum_kernel(x, y, n, BLOCK: tl.constexpr, FAULT: tl.constexpr):
    row, carry = tl.program_id(0) * n, 0.0
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        v = tl.load(x + row + at, at < n, 0).to(tl.float32)
        tl.store(y + row + at, carry + tl.cumsum(v, 0), at < n)
        carry = tl.sum(v) if FAULT == "carries one tile" else carry + tl.sum(v)
        if FAULT == "carries in f16":
            carry = carry.to(tl.float16).to(tl.float32)


def cumsum(x, fault=""):
    x, y = x.contiguous(), x.new_empty(x.shape)
    cumsum_kernel[(len(x),)](x, y, x.shape[1], BLOCK, fault)
    return y


@triton.jit
def larger(a, b):
    return tl.maximum(a, b)


@triton.jit
def cummax_kernel(x, y, n, BLOCK: tl.constexpr, FAULT: tl.constexpr):
    row, carry = tl.program_id(0) * n, -100.0 if FAULT == "starts at -100" else -float("inf")
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        v = tl.maximum(tl.load(x + row + at, at < n, -float("inf")).to(tl.float32), carry)
        tl.store(y + row + at, tl.associative_scan(v, 0, larger), at < n)
        carry = tl.max(v)


def cummax(x, fault=""):
    x, y = x.contiguous(), x.new_empty(x.shape)
    cummax_kernel[(len(x),)](x, y, x.shape[1], BLOCK, fault)
    return y


@triton.jit
def decay_kernel(x, y, n, width, BLOCK: tl.constexpr, FAULT: tl.constexpr):
    at, state = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.zeros([BLOCK], tl.float32)
    for step in range(n):
        if FAULT == "forgets its state every 64 steps":
            state = tl.where(step % 64 == 0, 0, state)
        state = 0.75 * state + tl.load(x + step * width + at, at < width).to(tl.float32)
        tl.store(y + step * width + at, state, at < width)


def decay(x, fault=""):
    x, y = x.contiguous(), x.new_empty(x.shape)
    decay_kernel[(triton.cdiv(x.shape[1], BLOCK),)](x, y, *x.shape, BLOCK, fault)
    return y


def gelu_reference(x):
    return F.gelu(x)


def swiglu_reference(a, b):
    return F.silu(a) * b


def rotary_reference(x):
    length, half = x.shape[1], x.shape[2] // 2
    rates = 10000 ** -(torch.arange(half, device=x.device) / half)
    angles = torch.arange(length, device=x.device)[:, None] * rates
    a, b = x.float().unflatten(-1, (2, half)).unbind(-2)
    turned = a * angles.cos() - b * angles.sin(), b * angles.cos() + a * angles.sin()
    return torch.cat(turned, -1).to(x.dtype)


def cumsum_reference(x):
    return x.float().cumsum(-1).to(x.dtype)


def cummax_reference(x):
    return x.cummax(-1).values


def decay_reference(x):
    states = [x[0].float()]
    for row in x[1:]:
        states.append(0.75 * states[-1] + row)
    return torch.stack(states).to(x.dtype)
