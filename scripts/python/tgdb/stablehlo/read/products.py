"""Matrix products, convolutions and triangular systems."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from ..types import DTYPES, bits_of, is_complex, is_float
from .call import Call, spells
from .movement import padded
from .pointwise import converted
from .tensor import Tensor, joined

_MOST_ROWS = 256  # of a system that is solved row by row


def _widest(c: Call) -> str:
    """The type to multiply in. A sum is made in the result's, or in a wider one."""
    elements = [c.result.element, c.x[0].element, c.x[1].element]
    if not any(is_float(x) or is_complex(x) for x in elements):
        return "i64"
    widest = max(elements, key=lambda x: (is_complex(x), is_float(x), bits_of(x)))
    is_mixed = {"f16", "bf16"} <= {*elements} and bits_of(widest) == 16
    return "f32" if is_mixed or bits_of(widest) < 16 else widest


def _factor(c: Call, place: int) -> Tensor:
    """An `algorithm` may round it to a narrower type, or split it into a few of that."""
    algorithm, side = c.fields("algorithm"), ("lhs", "rhs")[place]
    x, kind = c.x[place].to(_widest(c)), algorithm.get(f"{side}_precision_type")
    products = int(algorithm.get("num_primitive_operations", 1))
    if not kind or not is_float(x.element) or kind in (c.x[place].element, "f64") or products > 3:
        return x
    digits = {"tf32": 10, "f16": 10, "bf16": 7, "f32": 23}.get(kind)
    if digits is None and kind not in DTYPES:
        c.refuse(f"in {kind}")
    return x.map("tg.may_err", 2.0 ** -((digits or 2) * (2 if products > 1 else 1)), 0.0)


def _as_matrices(
    x: Tensor, batch: Sequence[int], rows: Sequence[int], columns: Sequence[int]
) -> Tensor:
    sizes = [math.prod(x.shape[dim] for dim in dims) for dims in (batch, rows, columns)]
    return x.permute([*batch, *rows, *columns]).reshape(sizes if batch else sizes[1:])


_DOT_FIELDS = [
    f"{side}_{kind}_dimensions" for side in ("lhs", "rhs") for kind in ("batching", "contracting")
]


def _product(a: Tensor, b: Tensor, dims: list[list[int]]) -> Tensor:
    a_free, b_free = (
        [dim for dim in range(x.rank) if dim not in own[0] + own[1]]
        for x, own in ((a, dims), (b, dims[2:]))
    )
    shape = [*(a.shape[dim] for dim in dims[0] + a_free), *(b.shape[dim] for dim in b_free)]
    a, b = _as_matrices(a, dims[0], a_free, dims[1]), _as_matrices(b, dims[2], dims[3], b_free)
    product = a.apply("matmul", b, shape=[*a.shape[:-1], b.shape[-1]])
    return product.reshape(shape)


@spells("dot_general dot")
def _dot(c: Call) -> Tensor:
    a, b = _factor(c, 0), _factor(c, 1)
    dims = (
        c.dims("dot_dimension_numbers", *_DOT_FIELDS)
        if c.kind != "dot"
        else [[], [a.rank - 1], [], [0]]
    )
    return converted(_product(a, b, dims), c.result.element)


@spells("chlo.ragged_dot")
def _ragged_dot(c: Call) -> Tensor:
    """A group is a run of rows with its own matrix, or a run of terms with its own result."""
    a, b, sizes = _factor(c, 0), _factor(c, 1), c.x[2].to("i64")
    *dims, (ragged,), grouped = c.dims(
        "ragged_dot_dimension_numbers",
        *_DOT_FIELDS,
        "lhs_ragged_dimensions",
        "rhs_group_dimensions",
    )
    if ragged in dims[0]:
        return converted(_product(a, b, dims), c.result.element)
    if sizes.rank != 1:
        c.refuse("with groups for each batch")
    ends, parts = sizes.apply("cumsum", 0), []
    for group in range(sizes.count):
        end, places = ends.select(0, group), c.writer.counting([a.shape[ragged]], 0)
        is_in = (places >= end - sizes.select(0, group)) & (places < end)
        own = is_in.placed([ragged], a.rank).choose(a, 0)
        other = b.slice(grouped[0], group, group + 1) if grouped else b
        parts.append(
            _product(own, other, dims).reshape(
                c.result.shape if grouped else [1, *c.result.shape[1:]]
            )
        )
    return converted(sum(parts[1:], parts[0]) if grouped else joined(parts, 0), c.result.element)


def _layouts(c: Call) -> list[list[int]]:
    """For the input, the kernel and the result: the dims in the order that ATen has."""
    layouts = []
    for text, first in zip(
        re.findall(r"\[(.*?)\]", c.op.attributes["dimension_numbers"]), ("bf", "oi", "bf")
    ):
        labels = text.replace(" ", "").split(",")
        layouts.append([labels.index(x) for x in [*first, *map(str, range(len(labels) - 2))]])
    return layouts


def _convolved(
    x: Tensor, kernel: Tensor, strides: list[int], dilations: list[int], groups: int
) -> Tensor:
    if x.rank == 2:
        wide = _convolved(
            x.reshape([*x.shape, 1]), kernel.reshape([*kernel.shape, 1]), [1], [1], groups
        )
        return wide.reshape(wide.shape[:2])
    spans = [(size - 1) * step + 1 for size, step in zip(kernel.shape[2:], dilations)]
    sizes = [(size - span) // step + 1 for size, span, step in zip(x.shape[2:], spans, strides)]
    zeros = [0] * len(sizes)
    shape = [x.shape[0], kernel.shape[0], *sizes]
    return x.apply(
        "convolution", kernel, None, strides, zeros, dilations, False, zeros, groups, shape=shape
    )


@spells("convolution dynamic_conv")
def _convolution(c: Call) -> Tensor:
    layouts = _layouts(c)
    x, kernel = (_factor(c, place).permute(layouts[place]) for place in (0, 1))
    if x.rank > 5:
        c.refuse("in more than three dims")
    if 0 in (x.count, kernel.count, *c.result.shape):
        return c.writer.full(c.result.shape, 0, "i8").to(c.result.element)
    ones = [1] * (x.rank - 2)
    edges = c.known(2) if c.x[2:] else c.integers("padding", [0, 0] * len(ones))
    inners = [spread - 1 for spread in c.integers("lhs_dilation", ones)]
    x = padded(
        x,
        c.writer.full([], 0, x.element),
        *([0, 0, *own] for own in (edges[::2], edges[1::2], inners)),
    )
    if reversed_dims := [2 + dim for dim, flag in enumerate(c.integers("window_reversal")) if flag]:
        kernel = kernel.apply("flip", reversed_dims)
    groups = c.integer("feature_group_count", 1)
    if (batches := c.integer("batch_group_count", 1)) > 1:  # each becomes a group of features
        rows, features, *space = x.shape
        x = x.reshape([batches, rows // batches, features, *space]).permute(
            [1, 0, *range(2, x.rank + 1)]
        )
        x, groups = x.reshape([rows // batches, batches * features, *space]), batches
    result = _convolved(
        x, kernel, c.integers("window_strides", ones), c.integers("rhs_dilation", ones), groups
    )
    return converted(result.moved(layouts[2]), c.result.element)


def _transposed(x: Tensor) -> Tensor:
    return x.permute([*range(x.rank - 2), x.rank - 1, x.rank - 2])


@spells("triangular_solve")
def _triangular_solve(c: Call) -> Tensor:
    (a, b), how, is_left = c.x, c.word("transpose_a"), c.flag("left_side")
    dim, size = a.rank - 2, a.shape[-1]
    if size > _MOST_ROWS:
        c.refuse(f"of over {_MOST_ROWS} rows")
    is_flipped = (how != "NO_TRANSPOSE") == is_left
    a = a.map("conj_physical") if how == "ADJOINT" else a
    a, b = _transposed(a) if is_flipped else a, b if is_left else _transposed(b)
    is_lower, solved = c.flag("lower") != is_flipped, list[Tensor]()
    for k in range(size) if is_lower else reversed(range(size)):
        row, own = a.slice(dim, k, k + 1), b.slice(dim, k, k + 1)
        if solved:
            others = row.slice(dim + 1, 0, k) if is_lower else row.slice(dim + 1, k + 1)
            own -= others.apply("matmul", solved[0], shape=own.shape)
        own = own if c.flag("unit_diagonal") else own / row.slice(dim + 1, k, k + 1)
        solved = [joined([*solved, own] if is_lower else [own, *solved], dim)]
    result = [*solved, b][0]
    return result if is_left else _transposed(result)
