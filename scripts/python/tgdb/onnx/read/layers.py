"""Products, convolutions and pooling."""

import dataclasses
import math
from typing import Any

from .call import Call, Tensor, reads, support
from .movement import aten_pads
from .pointwise import quantised


@reads("MatMul")
def matmul(c: Call) -> Any:
    return c.op("matmul", c.x, c[1])


@reads("Gemm")
def gemm(c: Call) -> Any:
    alpha, beta = c.get("alpha", 1.0), c.get("beta", 1.0)
    bias = c.optional(2) if beta else None
    a = c.op("transpose", c.x, -2, -1) if c.get("transA") and c.x.rank > 1 else c.x
    if c.get("transB") and alpha == beta == 1 and (bias is None or bias.rank == 1):
        return c.op("linear", a, c[1], bias)
    b = c.op("t", c[1]) if c.get("transB") else c[1]
    if not c.x.is_float:
        support(alpha == int(alpha) and beta == int(beta), "fractional factors on integers")
        alpha, beta = int(alpha), int(beta)
    if bias and c.x.rank == 2:
        return c.op("addmm", bias, a, b, beta=beta, alpha=alpha)
    product = c.op("matmul", a, b)
    scaled = product if alpha == 1 else c.op("mul", product, alpha)
    return c.op("add", scaled, bias, alpha=beta) if bias else scaled


@reads("Einsum")
def einsum(c: Call) -> Any:
    result = c.op("einsum", c.get("equation").replace(" ", ""), list(c.inputs))
    return result if c.x.is_float else c.cast(result, c.dtype)


def _laid_along(c: Call, parameter: Tensor, dims_after: int) -> Any:
    if math.prod(parameter.shape) == 1:
        return c.op("reshape", parameter, [])
    return c.op("reshape", parameter, [-1] + [1] * dims_after) if parameter.rank == 1 else parameter


def _centred(c: Call, x: Tensor, zero: Tensor | None, dims_after: int, dtype: str) -> Any:
    wide = c.cast(x, dtype)
    return c.op("sub", wide, _laid_along(c, zero, dims_after)) if zero else wide


def _integer_product(c: Call, a: Tensor, a_zero: Any, b: Tensor, b_zero: Any) -> Any:
    """Of f64 for a convolution, which holds every such sum exactly."""
    if "MatMul" in c.kind:
        return c.op("matmul", _centred(c, a, a_zero, 1, "i32"), _centred(c, b, b_zero, 0, "i32"))
    weight = _centred(c, b, b_zero, b.rank - 1, "f64")
    return _convolved(c, _centred(c, a, a_zero, 0, "f64"), weight, b.shape[2:], None)


@reads("MatMulInteger", "ConvInteger")
def integer_product(c: Call) -> Any:
    return c.cast(_integer_product(c, c.x, c.optional(2), c[1], c.optional(3)), "i32")


@reads("QLinearMatMul", "QLinearConv")
def quantised_product(c: Call) -> Any:
    dims_after = c.x.rank - 2 if c.kind == "QLinearConv" else 0
    total = _integer_product(c, c.x, c[2], c[3], c[5])
    if c.optional(8):
        total = c.op("add", total, _laid_along(c, c[8], dims_after))
    scale = c.op("mul", _laid_along(c, c[1], 1), _laid_along(c, c[4], dims_after))
    scale = c.op("div", scale, _laid_along(c, c[6], 1))
    return quantised(c, c.op("mul", c.cast(total, "f32"), scale), _laid_along(c, c[7], 1))


@dataclasses.dataclass
class _Window:
    kernel: list[int]
    strides: list[int]
    dilations: list[int]
    befores: list[int]
    afters: list[int]

    @property
    def spans(self) -> list[int]:
        return [(size - 1) * step + 1 for size, step in zip(self.kernel, self.dilations)]

    def share(self, totals: list[int], has_more_after: bool) -> None:
        small, large = [total // 2 for total in totals], [total - total // 2 for total in totals]
        self.befores, self.afters = (small, large) if has_more_after else (large, small)


def _window(c: Call, kernel: list[int]) -> _Window:
    rank = len(kernel)
    support(1 <= rank <= 3, f"a window of {rank} dims")
    pads, ones = c.get("pads", [0] * 2 * rank), [1] * rank
    window = _Window(
        kernel, c.get("strides", ones), c.get("dilations", ones), pads[:rank], pads[rank:]
    )
    if c.get("auto_pad", "").startswith("SAME") and c.kind != "ConvTranspose":
        if window.strides != ones:
            c.freeze()
        sides = zip(c.x.shape[2:], window.strides, window.spans)
        totals = [max(span - 1 - (size - 1) % stride, 0) for size, stride, span in sides]
        window.share(totals, c.get("auto_pad") == "SAME_UPPER")
    return window


def _convolved(c: Call, x: Any, weight: Any, kernel: list[int], bias: Any) -> Any:
    w, zeros = _window(c, kernel), [0] * len(kernel)
    if w.befores != w.afters:
        x, w.befores = c.op("constant_pad_nd", x, aten_pads(w.befores, w.afters)), zeros
    geometry = w.strides, w.befores, w.dilations, False, zeros, c.get("group", 1)
    return c.op("convolution", x, weight, bias, *geometry)


@reads("Conv")
def conv(c: Call) -> Any:
    return _convolved(c, c.x, c[1], c[1].shape[2:], c.optional(2))


@reads("ConvTranspose")
def conv_transpose(c: Call) -> Any:
    w, zeros = _window(c, c[1].shape[2:]), [0] * (c.x.rank - 2)
    extras, sizes = c.get("output_padding", zeros), c.x.shape[2:]
    if c.get("output_shape") or c.get("auto_pad", "").startswith("SAME"):
        wanted = c.get("output_shape") or [size * step for size, step in zip(sizes, w.strides)]
        sides = zip(sizes, w.strides, w.spans, extras, wanted[-len(sizes) :])
        totals = [
            (size - 1) * step + span + extra - goal for size, step, span, extra, goal in sides
        ]
        w.share([max(total, 0) for total in totals], c.get("auto_pad") == "SAME_UPPER")
        w.afters = [after + min(total, 0) for after, total in zip(w.afters, totals)]
    if w.befores == w.afters:
        geometry = w.strides, w.befores, w.dilations, True, extras, c.get("group", 1)
        return c.op("convolution", c.x, c[1], c.optional(2), *geometry)
    geometry = w.strides, zeros, w.dilations, True, zeros, c.get("group", 1)
    whole = c.op("convolution", c.x, c[1], None, *geometry)
    afters = [extra - after for extra, after in zip(extras, w.afters)]
    cut = c.op("constant_pad_nd", whole, aten_pads([-before for before in w.befores], afters))
    return c.op("add", cut, _laid_along(c, c[2], len(sizes))) if c.optional(2) else cut


def _pooling_window(c: Call) -> tuple[_Window, list[int]]:
    """With what ceil_mode adds after the padding. A window that starts in padding is dropped."""
    w, overhangs = _window(c, c.get("kernel_shape")), []
    for dim, size in enumerate(c.x.shape[2:]):
        room, stride = size + w.befores[dim] + w.afters[dim] - w.spans[dim], w.strides[dim]
        steps = room // stride
        if c.get("ceil_mode") and room % stride and (steps + 1) * stride < size + w.befores[dim]:
            steps += 1
        overhangs.append(max(steps * stride - room, 0))
        for result in filter(None, c.results):
            result.shape[dim + 2] = steps + 1
    return w, overhangs


def _is_atens(w: _Window) -> bool:
    return w.befores == w.afters and all(2 * pad <= size for pad, size in zip(w.befores, w.kernel))


def _patches(c: Call, x: Any, w: _Window, overhangs: list[int], fill: Any) -> Any:
    """Each window, in new dims at the end."""
    if c.get("ceil_mode"):
        c.freeze()
    afters = [after + overhang for after, overhang in zip(w.afters, overhangs)]
    x = c.op("constant_pad_nd", x, aten_pads(w.befores, afters), fill)
    for dim, (span, stride, dilation) in enumerate(zip(w.spans, w.strides, w.dilations)):
        x = c.op("slice", c.op("unfold", x, dim + 2, span, stride), -1, None, None, dilation)
    return x


def _last_dims(w: _Window) -> list[int]:
    return list(range(-len(w.kernel), 0))


@reads("MaxPool")
def max_pool(c: Call) -> Any:
    w, overhangs = _pooling_window(c)
    if not _is_atens(w):
        support(not c.wants(1), "the indices of a pool with such padding")
        lowest = -math.inf if c.x.is_float else 0 if c.dtype == "u8" else -128
        return c.op("amax", _patches(c, c.x, w, overhangs, lowest), _last_dims(w))
    op, geometry = f"max_pool{len(w.kernel)}d", [w.kernel, w.strides, w.befores, w.dilations]
    if not c.wants(1):
        return c.op(op, c.x, *geometry, bool(c.get("ceil_mode")))
    support(not c.get("storage_order"), "indices in column-major order")
    y, places = c.ops(2, f"{op}_with_indices", c.x, *geometry, bool(c.get("ceil_mode")))
    sizes = c.sizes(c.x)
    starts = c.op("mul", c.op("arange", sizes[0] * sizes[1]), math.prod(sizes[2:]))
    return [y, c.op("add", places, c.op("reshape", starts, sizes[:2] + [1] * len(w.kernel)))]


@reads("AveragePool")
def average_pool(c: Call) -> Any:
    (w, overhangs), counts_padding = _pooling_window(c), bool(c.get("count_include_pad"))
    if _is_atens(w) and w.spans == w.kernel:
        geometry = w.kernel, w.strides, w.befores, bool(c.get("ceil_mode")), counts_padding
        return c.op(f"avg_pool{len(w.kernel)}d", c.x, *geometry)
    sums = c.op("sum", _patches(c, c.x, w, overhangs, 0), _last_dims(w))
    ones = c.op("ones", [1, 1, *c.sizes(c.x)[2:]], dtype=c.dtype)
    if counts_padding:
        ones = c.op("constant_pad_nd", ones, aten_pads(w.befores, w.afters), 1)
        w.befores = w.afters = [0] * len(w.kernel)
    return c.op("div", sums, c.op("sum", _patches(c, ones, w, overhangs, 0), _last_dims(w)))


@reads("LpPool")
def lp_pool(c: Call) -> Any:
    w, overhangs = _pooling_window(c)
    return c.op(
        "linalg_vector_norm", _patches(c, c.x, w, overhangs, 0), c.get("p", 2), _last_dims(w)
    )


@reads("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")
def global_pool(c: Call) -> Any:
    dims = list(range(2, c.x.rank))
    if c.kind == "GlobalLpPool":
        return c.op("linalg_vector_norm", c.x, c.get("p", 2), dims, True)
    if c.kind == "GlobalAveragePool" and 1 <= len(dims) <= 3:
        return c.op(f"adaptive_avg_pool{len(dims)}d", c.x, [1] * len(dims))
    return c.op("amax" if c.kind == "GlobalMaxPool" else "mean", c.x, dims, True)
