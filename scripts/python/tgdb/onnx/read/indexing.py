"""Gathers and scatters. ONNX's indices may be negative."""

import math
from typing import Any

from ...builder.terms import Word
from .call import Call, Tensor, reads, support

_REDUCERS = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin", "mean": "mean"}


@reads("Gather")
def gather(c: Call) -> Any:
    axis = c.axis()
    if c[1].rank == 0 and c[1].known is not None and not c[1].is_frozen:
        return c.op("select", c.x, axis, c.number(1))
    return c.op("index", c.x, [None] * axis + [c.indices(c[1], c.x.shape[axis])])


def _from_start(c: Call, places: Any, length: int) -> Any:
    return c.op("where", c.op("lt", places, 0), c.op("add", places, length), places)


def _places_along(c: Call, axis: int) -> Any:
    places = c.indices(c[1], c.x.shape[axis])
    if places.known is not None and not places.has_dims and (places.known >= 0).all():
        return c.cast(places, "i64")
    return _from_start(c, c.cast(places, "i64"), c.sizes(c.x)[axis])


@reads("GatherElements")
def gather_elements(c: Call) -> Any:
    return c.op("gather", c.x, c.axis(), _places_along(c, c.axis()))


def _scattered(c: Call, x: Any, axis: int, places: Any, items: Any) -> Any:
    if c.get("reduction", "none") == "none":
        return c.op("scatter", x, axis, places, items)
    support(c.get("reduction") in _REDUCERS, f"the reduction {c.get('reduction')!r}")
    return c.op("scatter_reduce", x, axis, places, items, _REDUCERS[c.get("reduction")])


@reads("ScatterElements", "Scatter")
def scatter_elements(c: Call) -> Any:
    return _scattered(c, c.x, c.axis(), _places_along(c, c.axis()), c[2])


def _coordinates(c: Call, first: int) -> list[Any]:
    """One tensor of places for each of the dims from `first` on that are indexed."""
    count = c[1].shape[-1]
    places = c.cast(c.indices(c[1], min(c.x.shape[first : first + count])), "i64")
    return [c.op("select", places, -1, dim) for dim in range(count)]


@reads("GatherND")
def gather_nd(c: Call) -> Any:
    batches = [
        c.op("reshape", c.op("arange", size), [size] + [1] * (c[1].rank - dim - 2))
        for dim, size in enumerate(c.sizes(c.x)[: c.get("batch_dims", 0)])
    ]
    return c.op("index", c.x, batches + _coordinates(c, len(batches)))


@reads("ScatterND")
def scatter_nd(c: Call) -> Any:
    coordinates, sizes = _coordinates(c, 0), c.sizes(c.x)
    if c.get("reduction", "none") in ("none", "add"):
        return c.op("index_put", c.x, coordinates, c[2], c.get("reduction") == "add")
    rows: Any = 0
    for places, size in zip(coordinates, sizes):
        rows = c.op("add", _from_start(c, places, size), c.op("mul", rows, size) if rows else 0)
    row = sizes[len(coordinates) :]
    items = c.reshaped(c[2], [-1], row)
    places = c.op("expand_as", c.op("reshape", rows, [-1, 1]), items)
    return c.op("reshape", _scattered(c, c.reshaped(c.x, [-1], row), 0, places, items), sizes)


def _found_at_run_time(c: Call, name: Any, dtype: str, largest_shape: list[int]) -> Tensor:
    """All that follows takes its sizes from tgdb, so a stand-in serves for the unknown one."""
    c.context.has_symbols = c.context.has_found_sizes = True
    return Tensor(dtype, largest_shape, c.node.output[0], name)


@reads("NonZero")
def nonzero(c: Call) -> Any:
    places = c.op("permute", c.op("nonzero", c.x), [1, 0])
    return _found_at_run_time(c, places, "i64", [c.x.rank, math.prod(c.x.shape)])


@reads("Compress")
def compress(c: Call) -> Any:
    places = c.op("select", c.op("nonzero", c[1]), 1, 0)
    if c.get("axis") is None:
        x, axis, shape = c.op("reshape", c.x, [-1]), 0, list(c[1].shape)
    else:
        x, axis, shape = c.context.name_of(c.x), c.axis(), list(c.x.shape)
        shape[axis] = c[1].shape[0]
    return _found_at_run_time(c, c.op("index_select", x, axis, places), c.x.dtype, shape)


@reads("ReverseSequence")
def reverse_sequence(c: Call) -> Any:
    time, ones = c.get("time_axis", 0), [1] * (c.x.rank - 2)
    steps = c.op("arange", c.sizes(c.x)[time], dtype=Word("i64"))
    along_time, along_batch = ([-1, 1], [1, -1]) if time == 0 else ([1, -1], [-1, 1])
    steps = c.op("reshape", steps, along_time + ones)
    lengths = c.op("reshape", c.indices(c[1], c.x.shape[time] + 1), along_batch + ones)
    mirrored = c.op("sub", c.op("sub", lengths, 1), steps)
    places = c.op("where", c.op("lt", steps, lengths), mirrored, steps)
    return c.op("gather", c.x, time, c.op("expand_as", places, c.x))
