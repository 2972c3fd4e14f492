"""Ops that combine or order elements with a region."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .. import syntax
from ..types import is_complex, is_float, tensor_type
from .call import Call, spells
from .indexing import scattered, with_spare_place
from .movement import padded
from .pointwise import arithmetic
from .tensor import Tensor, joined

_REDUCTIONS = {"add": "sum", "multiply": "prims.prod", "maximum": "amax", "minimum": "amin"}
_OF_BOOLS = {
    "add": "any",
    "maximum": "any",
    "or": "any",
    "multiply": "all",
    "minimum": "all",
    "and": "all",
}
_SCANS = {"add": "cumsum", "multiply": "cumprod", "maximum": "cummax", "minimum": "cummin"}
_NEUTRAL = {"add": 0, "multiply": 1}
_MOST_PAIRS, _MOST_WINDOW = 1 << 26, 1024


def _plain_combiner(c: Call, x: Tensor) -> str | None:
    kind = c.combiner()
    if x.element == "i1":
        return kind if kind in _OF_BOOLS else None
    has_order = x.element != "ui64" and not is_complex(x.element)
    return kind if kind in (_REDUCTIONS if has_order else _NEUTRAL) else None


def _with_start(kind: str, result: Tensor, start: Tensor) -> Tensor:
    """A target may combine the start any number of times, so it must make no difference."""
    if kind not in _NEUTRAL or result.element == "i1":
        is_lowest = start.known is not None and is_float(start.element)
        is_lowest = is_lowest and float(start.known) == (
            -math.inf if kind == "maximum" else math.inf
        )
        return result if is_lowest else arithmetic(kind, result, start)
    if start.known is not None and start.known == _NEUTRAL[kind]:
        return result
    return arithmetic(kind, result, start).open_where(start.workable().differs(_NEUTRAL[kind]))


def _in_pairs(c: Call, rows: list[Tensor]) -> list[Tensor]:
    """Reduces the last dim by combining neighbours, which keeps their order."""
    dim = rows[0].rank - 1
    while (size := rows[0].shape[dim]) > 1:
        sides = [x.slice(dim, first, size // 2 * 2, 2) for first in (0, 1) for x in rows]
        rows = [
            joined([own, *[x.slice(dim, size - 1)] * (size % 2)], dim)
            for own, x in zip(c.combine(*sides), rows)
        ]
    return [x.reshape(x.shape[:dim]) for x in rows]


def _reduced(c: Call, xs: list[Tensor], starts: list[Tensor], dims: Sequence[int]) -> list[Tensor]:
    x = xs[0]
    kept = [dim for dim in range(x.rank) if dim not in dims]
    shape, count = [x.shape[dim] for dim in kept], math.prod(x.shape[dim] for dim in dims)
    if not count:
        return [start.expand(shape) for start in starts]
    if kind := _plain_combiner(c, x):
        op = (_OF_BOOLS if x.element == "i1" else _REDUCTIONS)[kind]
        own = x.workable().apply(op, dims, shape=shape) if dims else x.workable()
        if op == "sum" and dims and own.element[0] in "iu":  # which ATen makes in 64 bits
            own.element = "i64"
        return [_with_start(kind, own.to(x.element), starts[0])]
    rows = [y.permute([*kept, *dims]).reshape([*shape, count]) for y in xs]
    return c.combine(*(start.expand(shape) for start in starts), *_in_pairs(c, rows))


def _operands(c: Call) -> tuple[list[Tensor], list[Tensor]]:
    """The inputs and their starts, in the types of the results."""
    elements = [tensor_type(x.type).element for x in c.op.results]
    own = [x.to(element) for x, element in zip(c.x, elements * 2)]
    return own[: len(elements)], own[len(elements) :]


@spells("reduce")
def _reduce(c: Call) -> list[Tensor]:
    return _reduced(c, *_operands(c), sorted(c.integers("dimensions")))


class _Windows:
    def __init__(self, c: Call) -> None:
        ones = [1] * c.x[0].rank
        self.sizes, self.strides = (
            c.integers("window_dimensions"),
            c.integers("window_strides", ones),
        )
        self.spreads, self.dilations = (
            c.integers(f"{x}_dilations", ones) for x in ("base", "window")
        )
        edges = c.integers("padding", [0, 0] * len(ones))
        self.lows, self.highs = edges[::2], edges[1::2]
        self.wide = [dim for dim, size in enumerate(self.sizes) if size > 1]

    def of(self, x: Tensor, filler: Tensor) -> Tensor:
        """Each dim in which a window is wider than 1 adds a last dim."""
        x = padded(x, filler, self.lows, self.highs, [spread - 1 for spread in self.spreads])
        for dim, (size, stride, dilation) in enumerate(
            zip(self.sizes, self.strides, self.dilations)
        ):
            if size == 1:
                x = x.slice(dim, 0, None, stride)
                continue
            span = (size - 1) * dilation + 1
            shape = [*x.resized(dim, (x.shape[dim] - span) // stride + 1), span]
            x = x.apply("unfold", dim, span, stride, shape=shape).slice(x.rank, 0, None, dilation)
        return x

    def is_scan_of(self, x: Tensor) -> bool:
        """As JAX writes a cumulative sum, forward or backward."""
        if len(self.wide) != 1 or {*self.strides, *self.spreads, *self.dilations} != {1}:
            return False
        size, edges = x.shape[self.wide[0]], [*filter(None, self.lows + self.highs)]
        is_there = self.lows[self.wide[0]] or self.highs[self.wide[0]]
        return bool(is_there) and self.sizes[self.wide[0]] == size and edges == [size - 1]


def _scanned(kind: str, x: Tensor, dim: int, is_reversed: bool) -> Tensor:
    own = x.workable().apply("flip", [dim]) if is_reversed else x.workable()
    name = x.writer.call(_SCANS[kind], [own, dim], 1 if kind in _NEUTRAL else 2)[0]
    element = "i64" if kind in _NEUTRAL and own.element[0] in "iu" else own.element
    own = Tensor(x.writer, name, x.shape, element)
    return (own.apply("flip", [dim]) if is_reversed else own).to(x.element)


@spells("reduce_window")
def _reduce_window(c: Call) -> list[Tensor]:
    (xs, starts), windows = _operands(c), _Windows(c)
    x, kind = xs[0], _plain_combiner(c, xs[0])
    if not math.prod(c.result.shape):
        return [start.expand(c.result.shape) for start in starts]
    if kind in _SCANS and x.element != "i1" and windows.is_scan_of(x):
        return [
            _with_start(kind, _scanned(kind, x, windows.wide[0], any(windows.highs)), starts[0])
        ]
    opened = [*map(windows.of, xs, starts)]
    return _reduced(c, opened, starts, list(range(x.rank, opened[0].rank)))


@spells("select_and_scatter")
def _select_and_scatter(c: Call) -> Tensor:
    (x, source, start), windows, element = c.x, _Windows(c), c.result.element
    count, rank = math.prod(windows.sizes), x.rank
    if count > _MOST_WINDOW:
        c.refuse(f"with windows of over {_MOST_WINDOW} elements")
    if not source.count:
        return start.to(element).expand(x.shape)
    own_places = c.writer.counting([x.count], 0).reshape(x.shape)
    values = windows.of(x, start).reshape([*source.shape, count])
    places = windows.of(own_places, c.writer.full([], x.count, "i64")).reshape(values.shape)
    best, place = values.select(rank, 0), places.select(rank, 0)
    for k in range(1, count):
        value, there = values.select(rank, k), places.select(rank, k)
        stays = there.equals(x.count) | (place.differs(x.count) & c.combine(best, value)[0])
        best, place = stays.choose(best, value), stays.choose(place, there)
    row, flat = with_spare_place(start.to(element).expand(x.shape)), [source.count]
    (row,) = scattered(c, [row], place.reshape(flat), [source.to(element).reshape(flat)], 1)
    return row.slice(0, 0, x.count).reshape(x.shape)


@spells("chlo.scan")
def _scan(c: Call) -> list[Tensor]:
    count, dim = c.integers("operandSegmentSizes")[0], c.integer("dimension")
    xs, carried = c.x[:count], c.x[count:]
    if not xs or not 0 < xs[0].shape[dim] <= _MOST_WINDOW:
        c.refuse(f"of no step, or of over {_MOST_WINDOW}")
    steps, order = [], -1 if c.flag("is_reverse") else 1
    for k in range(xs[0].shape[dim])[::order]:
        results = c.run(c.op.regions[0], [*(x.select(dim, k) for x in xs), *carried], False)
        given, carried = (
            results[: len(results) - len(carried)],
            results[len(results) - len(carried) :],
        )
        steps.append([x.reshape([*x.shape[:dim], 1, *x.shape[dim:]]) for x in given])
    return [*(joined(own, dim) for own in zip(*steps[::order])), *carried]


def _expression(
    value: syntax.Value, makers: dict[Any, syntax.Op], own: Sequence[syntax.Value]
) -> Any:
    """Equal for two values that are computed alike, each from its `own` arguments."""
    if value in own:
        return own.index(value)
    if not (op := makers.get(value)):
        return value
    return op.name, op.attributes, [_expression(x, makers, own) for x in op.operands]


def _order_by_key(c: Call, dim: int) -> Tensor | None:
    """If the region compares one function of each element."""
    block = c.op.regions[0]
    makers = {x: op for op in block.ops for x in op.results}
    last = makers.get(block.ops[-1].operands[0])
    if not last or last.name != "stablehlo.compare" or len(block.ops) > 32:
        return None
    sides = [_expression(x, makers, block.arguments[k::2]) for k, x in enumerate(last.operands)]
    compare = Call(last, [], c.writer, c.run)
    direction, is_total = (
        compare.word("comparison_direction"),
        compare.word("compare_type") == "TOTALORDER",
    )
    is_canonical = getattr(makers.get(last.operands[0]), "name", "") == "stablehlo.select"  # JAX's
    if sides[0] != sides[1] or direction not in ("LT", "GT") or (is_total and not is_canonical):
        return None
    keys = syntax.Block(block.arguments, [*block.ops[:-1], syntax.Op("", last.operands[:1], [])])
    (key,) = c.run(keys, [x for x in c.x for _ in range(2)], True)
    if is_complex(key.element) or key.element == "ui64" or key.shape != c.x[0].shape:
        return None
    flags = {"stable": True, "dim": dim, "descending": direction == "GT"}
    order = key.workable().map("argsort", element="i64", **flags)
    if is_float(key.element) and not is_total:  # a NaN then leaves no order
        order = order.open_where(
            key.workable().test("isnan").apply("any", dim, True, shape=key.resized(dim, 1))
        )
    return order


def _order_by_pairs(c: Call, dim: int) -> Tensor:
    """An element's place is the count of those that come before it."""
    x = c.x[0]
    size = x.shape[dim]
    if x.count * size > _MOST_PAIRS:
        c.refuse("of so many elements with a comparison of its own")
    square = [*x.shape[: dim + 1], *x.shape[dim:]]
    pairs = [
        y.reshape([*square[: dim + k], 1, *square[dim + k + 1 :]]).expand(square)
        for y in c.x
        for k in (0, 1)
    ]
    (is_less,) = c.combine(*pairs)
    is_earlier = c.writer.counting(square, dim + 1) < c.writer.counting(square, dim)
    is_before = is_less | (is_earlier & ~is_less.apply("transpose", dim, dim + 1))
    places = is_before.to("i64").apply("sum", [dim + 1], shape=x.shape)
    return places.map("argsort", stable=True, dim=dim, descending=False)


@spells("sort")
def _sort(c: Call) -> list[Tensor]:
    dim = c.integer("dimension", -1) % c.x[0].rank
    if c.x[0].shape[dim] < 2 or not c.x[0].count:
        return c.x
    order = _order_by_key(c, dim) or _order_by_pairs(c, dim)
    results = [x.apply("gather", dim, order) for x in c.x]
    if c.flag("is_stable") or len(results) == 1:
        return results
    (is_apart,) = c.combine(*(y for x in results for y in (x.slice(dim, 0, -1), x.slice(dim, 1))))
    none = c.writer.full(is_apart.resized(dim, 1), False, "i1")
    is_tied = joined([none, ~is_apart], dim) | joined([~is_apart, none], dim)
    return [x.open_where(is_tied) for x in results]


@spells("chlo.top_k")
def _top_k(c: Call) -> list[Tensor]:
    """Of equal elements, the first comes first."""
    x, dim = c.x[0], c.x[0].rank - 1
    order = x.workable().map("argsort", element="i64", stable=True, dim=dim, descending=True)
    order = order.slice(dim, 0, c.integer("k"))
    return [x.apply("gather", dim, order, shape=order.shape), order.to("i32")]
