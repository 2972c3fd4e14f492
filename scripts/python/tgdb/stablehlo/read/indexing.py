"""Ops whose places come from data. A read's start is clamped, and a write outside is dropped."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence

from ..types import is_complex, tensor_type
from .call import Call, spells
from .tensor import Tensor, Writer, joined, strides_of

_REDUCTIONS = {"add": "sum", "multiply": "prod", "maximum": "amax", "minimum": "amin"}
_MOST_SERIAL = 256  # updates


def _as_index(x: Tensor) -> Tensor:
    wide = x.to("i64")
    return (wide < 0).choose(1 << 62, wide) if x.element == "ui64" else wide


def _flat_places(writer: Writer, coordinates: Sequence[Tensor], shape: Sequence[int]) -> Tensor:
    terms = [x if stride == 1 else x * stride for x, stride in zip(coordinates, strides_of(shape))]
    return sum(terms[1:], terms[0]) if terms else writer.full([], 0, "i64")


def _window(x: Tensor, starts: Sequence[Tensor], sizes: Sequence[int]) -> dict[int, Tensor]:
    """The indices along each dim that it does not fill."""
    return {
        dim: _as_index(start).map("clamp", 0, whole - size) + x.writer.counting([size], 0)
        for dim, (start, size, whole) in enumerate(zip(starts, sizes, x.shape))
        if size != whole
    }


@spells("dynamic_slice")
def _dynamic_slice(c: Call) -> Tensor:
    x = c.x[0]
    for dim, indices in _window(x, c.x[1:], c.integers("slice_sizes")).items():
        x = x.apply("index_select", dim, indices, shape=x.resized(dim, indices.count))
    return x


@spells("dynamic_update_slice")
def _dynamic_update(c: Call) -> Tensor:
    x, update = c.x[:2]
    window = _window(x, c.x[2:], update.shape)
    if not window or not update.count:
        return x if window else update
    if len(window) == 1:
        return x.apply("index_copy", *window.popitem(), update)
    along = [window.get(dim) or c.writer.counting([size], 0) for dim, size in enumerate(x.shape)]
    return x.apply(
        "index_put", [own.placed([dim], x.rank) for dim, own in enumerate(along)], update
    )


@dataclasses.dataclass
class _Numbers:
    """The dimension numbers of a gather or a scatter."""

    window: list[int]  # the dims of the gathered or the updating tensor that run through a window
    collapsed: list[int]
    batched: list[int]  # of the operand
    index_batches: list[int]  # the indices' dims for those
    mapped: list[int]  # the operand's dim for each number of an index vector
    vector_dim: list[int]  # empty for 0

    def parts(
        self, x: Tensor, indices: Tensor, shape: Sequence[int]
    ) -> list[tuple[Tensor | None, Tensor | None, int]]:
        """For each dim of the operand: where a window starts, the offset in it, and its size."""
        vector = [*self.vector_dim, 0][0]
        indices = _as_index(
            indices.reshape([*indices.shape, 1]) if vector == indices.rank else indices
        )
        outer = [dim for dim in range(len(shape)) if dim not in self.window]
        spanned = (dim for dim in range(x.rank) if dim not in self.collapsed + self.batched)
        starts = {
            dim: indices.select(vector, place).placed(outer, len(shape))
            for place, dim in enumerate(self.mapped)
        }
        along = dict(zip(spanned, self.window))
        sizes = {dim: shape[own] for dim, own in along.items()}
        along |= {
            dim: outer[own - (own > vector)] for dim, own in zip(self.batched, self.index_batches)
        }
        offsets = {dim: x.writer.counting(shape, own) for dim, own in along.items()}
        return [(starts.get(dim), offsets.get(dim), sizes.get(dim, 1)) for dim in range(x.rank)]


def _sum(writer: Writer, start: Tensor | None, offset: Tensor | None) -> Tensor:
    return start + offset if start and offset else start or offset or writer.full([], 0, "i64")


@spells("gather dynamic_gather")
def _gather(c: Call) -> Tensor:
    x, shape = c.x[0], c.result.shape
    fields = ["offset_dims", "collapsed_slice_dims", "operand_batching_dims"]
    fields += ["start_indices_batching_dims", "start_index_map", "index_vector_dim"]
    if -1 in shape:
        c.refuse("with a result of unknown size")
    if not math.prod(shape) or not x.count:
        return c.writer.full(shape, 0, "i8").to(x.element).open_where(c.writer.full([], True, "i1"))
    parts = _Numbers(*c.dims("dimension_numbers", *fields)).parts(x, c.x[1], shape)
    coordinates = [
        _sum(c.writer, start and start.map("clamp", 0, whole - size), offset)
        for (start, offset, size), whole in zip(parts, x.shape)
    ]
    return x.take(_flat_places(c.writer, coordinates, x.shape).expand(shape))


def _hits(places: Tensor, count: int, is_counted: Tensor | None = None) -> Tensor:
    ones = is_counted.to("i64") if is_counted else places.writer.full(places.shape, 1, "i64")
    return places.writer.full([count], 0, "i64").apply("index_add", 0, places, ones)


def _one_by_one(c: Call, rows: list[Tensor], places: Tensor, updates: list[Tensor]) -> list[Tensor]:
    """In row-major order. Only with the same result in any order is the program valid."""
    if places.count > _MOST_SERIAL:
        c.refuse(f"of over {_MOST_SERIAL} updates that may collide, with a function of its own")
    for k in range(places.count):
        place = places.slice(0, k, k + 1)
        new = c.combine(*(x.take(place) for x in rows), *(x.slice(0, k, k + 1) for x in updates))
        rows = [x.apply("index_copy", 0, place, y.to(x.element)) for x, y in zip(rows, new)]
    return rows


def scattered(
    c: Call, rows: list[Tensor], places: Tensor, updates: list[Tensor], region: int = 0
) -> list[Tensor]:
    """All are flat."""
    block, kind, row = c.op.regions[region], c.combiner(region), rows[0]
    if kind in _REDUCTIONS and row.element not in ("ui64", "i1") and not is_complex(row.element):
        own = row.workable().apply(
            "scatter_reduce", 0, places, updates[0].workable(), _REDUCTIONS[kind]
        )
        return [own.to(row.element)]
    if kind == "add" and is_complex(row.element):
        return [row.apply("index_add", 0, places, updates[0])]
    overwrites = block.ops[-1].operands == block.arguments[len(rows) :]
    if not overwrites and not c.flag("unique_indices"):
        return _one_by_one(c, rows, places, updates)
    new = (
        updates
        if overwrites
        else c.combine(*(x.take(places) for x in rows), *updates, region=region)
    )
    collides = _hits(places, row.count) > 1
    return [x.apply("scatter", 0, places, y).open_where(collides) for x, y in zip(rows, new)]


def with_spare_place(x: Tensor) -> Tensor:
    """Flat, with one more element for the writes that are dropped."""
    return joined([x.reshape([x.count]), x.writer.full([1], 0, "i8").to(x.element)], 0)


@spells("scatter")
def _scatter(c: Call) -> list[Tensor]:
    """Of a window that is partly outside, StableHLO writes the rest, and XLA nothing."""
    count = len(c.x) // 2
    x, indices, shape = c.x[0], c.x[count], c.x[-1].shape
    elements = [tensor_type(own.type).element for own in c.op.results]
    targets, updates = (
        [y.to(own) for y, own in zip(ys, elements)] for ys in (c.x[:count], c.x[count + 1 :])
    )
    if not x.count or not math.prod(shape):
        return targets
    fields = ["update_window_dims", "inserted_window_dims", "input_batching_dims"]
    fields += ["scatter_indices_batching_dims", "scatter_dims_to_operand_dims", "index_vector_dim"]
    parts = _Numbers(*c.dims("scatter_dimension_numbers", *fields)).parts(x, indices, shape)
    coordinates = [_sum(c.writer, start, offset) for start, offset, _ in parts]
    is_inside = is_whole = c.writer.full([], True, "i1")
    for (start, _, size), own, whole in zip(parts, coordinates, x.shape):
        if start:
            is_inside &= (own >= 0) & (own < whole)
            is_whole &= (start >= 0) & (start <= whole - size)
    flat = [math.prod(shape)]
    places = (
        is_inside.choose(_flat_places(c.writer, coordinates, x.shape), x.count)
        .expand(shape)
        .reshape(flat)
    )
    rows = scattered(
        c, [*map(with_spare_place, targets)], places, [y.reshape(flat) for y in updates]
    )
    if any(start and size > 1 for start, _, size in parts):
        is_disputed = _hits(places, x.count + 1, (~is_whole).expand(shape).reshape(flat)) > 0
        rows = [row.open_where(is_disputed) for row in rows]
    return [row.slice(0, 0, x.count).reshape(x.shape) for row in rows]
