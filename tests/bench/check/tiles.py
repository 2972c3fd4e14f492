"""Triton kernels that work on tiles: products and attention. `FAULT` plants a mistake."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl


@triton.jit(do_not_specialize=["m", "n", "k"])
def product_kernel(a, b, c, m, n, k, b_rows, b_columns, TILE: tl.constexpr, FAULT: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total, end = tl.zeros([TILE, TILE], tl.float32), k
    if FAULT == "drops the tail of K" or (FAULT == "has one wrong configuration" and TILE == 16):
        end = tl.maximum(k // TILE * TILE, 1)
    for start in range(tl.program_id(2) * TILE, end, tl.num_programs(2) * TILE):
        inner = start + tl.arange(0, TILE)
        is_inside = inner >= 0 if FAULT == "does not mask K" else inner < k
        left = tl.load(a + rows * k + inner[None, :], (rows < m) & is_inside[None, :], 0)
        places = inner[:, None] * b_rows + columns * b_columns
        right = tl.load(b + places, is_inside[:, None] & (columns < n), 0)
        if FAULT == "rounds its operands to bf16":
            left, right = left.to(tl.bfloat16), right.to(tl.bfloat16)
        total += tl.dot(left, right, input_precision="tf32" if FAULT == "TF32" else "ieee")
        if FAULT == "accumulates in 16 bits":
            total = total.to(a.dtype.element_ty).to(tl.float32)
    is_kept = (columns < n) & (rows >= 0 if FAULT == "stores whole tiles" else rows < m)
    if tl.num_programs(2) > 1 and FAULT != "stores each part":
        tl.atomic_add(c + rows * n + columns, total.to(c.dtype.element_ty), is_kept)
    else:
        tl.store(c + rows * n + columns, total, is_kept)


_tiles = [triton.Config({"TILE": tile}) for tile in (64, 32, 16)]
tuned_product_kernel = triton.autotune(_tiles, key=[])(product_kernel)


def _launch_product(kernel, a, b, c, fault, parts=1, **tile):
    (m, k), n = a.shape, b.shape[1]
    strides = (n, 1) if fault == "takes b as contiguous" else b.stride()

    def grid(meta):
        return triton.cdiv(m, meta["TILE"]), triton.cdiv(n, meta["TILE"]), parts

    kernel[grid](a.contiguous(), b, c, m, n, k, *strides, FAULT=fault, **tile)
    return c


def product(a, b, fault=""):
    return _launch_product(product_kernel, a, b, a.new_empty(len(a), b.shape[1]), fault, TILE=32)


def tf32_product(a, b, fault=""):
    """Triton's default for f32."""
    return product(a, b, "TF32")


def tuned_product(a, b, fault=""):
    return _launch_product(tuned_product_kernel, a, b, a.new_empty(len(a), b.shape[1]), fault)


def split_product(a, b, fault=""):
    c = a.new_zeros(len(a), b.shape[1], dtype=torch.float32)
    return _launch_product(product_kernel, a, b, c, fault, parts=4, TILE=32).to(a.dtype)


class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx, a, b, fault):
        ctx.save_for_backward(a, b)
        ctx.fault = fault
        return product(a, b)

    @staticmethod
    def backward(ctx, dy):
        a, b = ctx.saved_tensors
        turned = a.reshape(a.shape[::-1]) if ctx.fault == "reshapes for a transpose" else a.T
        return product(dy, b.T), product(turned, dy), None


def trained_product(a, b, fault=""):
    return Product.apply(a, b, fault)


@triton.jit(do_not_specialize=["m", "n", "d"])
def attention_kernel(
    q, k, v, out, m, n, d, scale, D: tl.constexpr, CAUSAL: tl.constexpr, FAULT: tl.constexpr
):
    TILE: tl.constexpr = 32
    head, dims = tl.program_id(1), tl.arange(0, D)[None, :]
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    queries = tl.load(q + (head * m + rows) * d + dims, (rows < m) & (dims < d), 0)
    top, total = tl.full([TILE], -float("inf"), tl.float32), tl.zeros([TILE], tl.float32)
    mixed = tl.zeros([TILE, D], tl.float32)
    for start in range(0, tl.minimum(n, (tl.program_id(0) + 1) * TILE) if CAUSAL else n, TILE):
        keys = start + tl.arange(0, TILE)
        places, is_inside = (head * n + keys[:, None]) * d + dims, (keys[:, None] < n) & (dims < d)
        turned = tl.trans(tl.load(k + places, is_inside, 0))
        scores = tl.dot(queries, turned, input_precision="ieee")
        if FAULT == "keeps its scores in f16":
            scores = scores.to(tl.float16).to(tl.float32)
        scores *= scale * 1.4426950408889634
        hidden = -1e4 if FAULT == "masks with -10000" else -float("inf")
        if FAULT != "attends to its padding":
            scores = tl.where(keys[None, :] < n, scores, hidden)
        if CAUSAL:
            last = rows + 1 if FAULT == "sees the next key" else rows
            scores = tl.where(keys[None, :] <= last, scores, hidden)
        higher = tl.maximum(top, tl.max(scores, 1))
        weights, shrink = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
        if FAULT != "does not rescale its output":
            mixed *= shrink[:, None]
        values = tl.load(v + places, is_inside, 0)
        mixed += tl.dot(weights.to(values.dtype), values, input_precision="ieee")
        top, total = higher, total * shrink + tl.sum(weights, 1)
    tl.store(out + (head * m + rows) * d + dims, mixed / total[:, None], (rows < m) & (dims < d))


def attention(q, k, v, fault="", is_causal=False):
    assert q.shape[:2] == k.shape[:2], "each head needs keys of its own"
    assert k.shape == v.shape, "keys and values need one shape"
    (m, d), out = q.shape[2:], q.new_empty(q.shape)
    assert d <= 128, "the head is too wide"
    padded = max(triton.next_power_of_2(d), 64)
    scale = (padded if fault == "scales by its padded width" else d) ** -0.5
    tensors = q.contiguous(), k.contiguous(), v.contiguous(), out
    grid = triton.cdiv(m, 32), q.shape[0] * q.shape[1]
    attention_kernel[grid](*tensors, m, k.shape[2], d, scale, padded, is_causal, fault)
    return out


def causal_attention(q, k, v, fault=""):
    return attention(q, k, v, fault, is_causal=True)


def product_reference(a, b):
    return a @ b


def attention_reference(q, k, v):
    return F.scaled_dot_product_attention(q, k, v)


def causal_attention_reference(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)
