"""Shapes, new tensors, views and joins."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...builder.terms import Dim, Word, greatest, least
from .call import Call, Tensor, known_tensor, reads, support

_FAR = 2**31 - 1  # exporters write this or more for "to the end"


@reads("Constant")
def constant(c: Call) -> Any:
    ((name, value),) = c.attributes.items()
    support("string" not in name and "sparse" not in name, f"a constant with a {name}")
    dtype = np.float32 if "float" in name else np.int64 if "int" in name else None
    return known_tensor(np.asarray(value, dtype), c.node.output[0])


def _of_sizes(c: Call, sizes: list[int], shape: list[int]) -> Tensor:
    return Tensor("i64", shape, c.node.output[0], known=np.array(sizes, object).reshape(shape))


@reads("Shape")
def shape(c: Call) -> Any:
    sizes = c.sizes(c.x)[c.get("start") : c.get("end")]
    return _of_sizes(c, sizes, [len(sizes)])


@reads("Size")
def size(c: Call) -> Any:
    return _of_sizes(c, [math.prod(c.sizes(c.x))], [])


@reads("ConstantOfShape")
def filled(c: Call) -> Any:
    value = c.get("value", np.zeros(1)).reshape(-1).tolist()[0]
    return c.op("full", c.numbers(0), value, dtype=c.dtype)


@reads("Range")
def range_(c: Call) -> Any:
    start, end, step = map(c.number, range(3))
    if c.results[0] is None:  # ONNX infers no length for the halves
        c.results[0] = Tensor(
            c.x.dtype, [max(math.ceil((end - start) / step), 0)], c.node.output[0]
        )
    if (end - start) * step < 0:
        end = start
    return c.op("arange", start, end, step, dtype=c.dtype)


@reads("EyeLike")
def eye(c: Call) -> Any:
    ones, diagonal = c.op("ones_like", c.x, dtype=c.dtype), c.get("k", 0)
    return c.op("tril", c.op("triu", ones, diagonal), diagonal)


@reads("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike")
def random(c: Call) -> Any:
    sizes = c.sizes(c.x) if c.inputs else c.get("shape")
    if "Normal" in c.kind:
        op, start, width = "randn", c.get("mean", 0.0), c.get("scale", 1.0)
    else:
        op, start, width = "rand", c.get("low", 0.0), c.get("high", 1.0) - c.get("low", 0.0)
    return c.op("add", c.op("mul", c.op(op, sizes, dtype=c.dtype), width), start)


@reads("Reshape")
def reshape(c: Call) -> Any:
    sizes, old = c.numbers(1, "shape"), c.sizes(c.x)
    if not c.get("allowzero"):
        sizes = [old[dim] if size == 0 else size for dim, size in enumerate(sizes)]
    return c.op("reshape", c.x, sizes)


@reads("Flatten")
def flatten(c: Call) -> Any:
    sizes, axis = c.sizes(c.x), c.get("axis", 1)
    return c.reshaped(c.x, sizes[:axis], sizes[axis:])


@reads("Squeeze")
def squeeze(c: Call) -> Any:
    axes = c.numbers(1, "axes")
    return c.op("squeeze", c.x) if axes is None else c.op("squeeze", c.x, axes)


@reads("Unsqueeze")
def unsqueeze(c: Call) -> Any:
    x: Any = c.x
    for axis in sorted(axis % c.result.rank for axis in c.numbers(1, "axes")):
        x = c.op("unsqueeze", x, axis)
    return x


@reads("Transpose")
def transpose(c: Call) -> Any:
    return c.op("permute", c.x, c.get("perm", list(range(c.x.rank))[::-1]))


@reads("Expand")
def expand(c: Call) -> Any:
    """Unlike ATen's, it may have a 1 where the input has more."""
    wanted, old = c.numbers(1), c.sizes(c.x)
    rank = max(len(wanted), len(old))
    wanted, old = ([1] * (rank - len(sizes)) + sizes for sizes in (wanted, old))

    def broadcast(new: int, own: int) -> Any:
        if new != 1:
            return new
        return greatest(new, own) if isinstance(new, Dim) and own else own

    return c.op("expand", c.x, list(map(broadcast, wanted, old)))


@reads("Tile")
def tile(c: Call) -> Any:
    return c.op("repeat", c.x, c.numbers(1))


@reads("Concat")
def concat(c: Call) -> Any:
    return c.op("cat", list(c.inputs), c.axis())


@reads("Split")
def split(c: Call) -> Any:
    count, whole = len(c.node.output), c.sizes(c.x)[c.axis()]
    piece = (whole + (count - 1)) // count
    lengths = c.numbers(1, "split") or [piece] * (count - 1) + [whole - piece * (count - 1)]
    if c.x.known is not None and c.x.dtype == "i64" and not c.x.is_frozen:  # a shape, as a rule
        parts = np.split(c.x.known, np.cumsum(lengths)[:-1], c.axis())
        return [
            Tensor("i64", list(x.shape), name, known=x) for x, name in zip(parts, c.node.output)
        ]
    return c.ops(count, "split_with_sizes", c.x, lengths, c.axis())


def slices_of(c: Call) -> Iterator[tuple[int, Any, Any, int]]:
    """Each axis, with a start, an end and a step that mean what Python's do."""
    starts, ends = c.numbers(1, "starts"), c.numbers(2, "ends")
    axes, steps = c.numbers(3, "axes", range(len(starts))), c.numbers(4, "", [1] * len(starts))
    for axis, start, end, step in zip(axes, starts, ends, steps):
        if step < 0 and start < -c.x.shape[axis]:
            start = 0
        yield axis % c.x.rank, start, None if (end if step > 0 else -end) >= _FAR else end, step


@reads("Slice")
def slice_(c: Call) -> Any:
    x: Any = c.x
    for axis, start, end, step in slices_of(c):
        if step < 0:
            x, step = c.op("flip", x, [axis]), -step
            start, end = -1 - start, None if end is None else -1 - end
        if (start, end, step) != (0, None, 1) or isinstance(start, Dim):
            x = c.op("slice", x, axis, start, end, step)
    return x


def aten_pads(befores: list[int], afters: list[int]) -> list[int]:
    return [width for pair in zip(befores[::-1], afters[::-1]) for width in pair]


def _padded(c: Call, widths: list[int], value: Any) -> Any:
    """A negative width may also cut into the padding of the other side, which ATen refuses."""
    if min(widths, default=0) >= 0 or max(widths) <= 0:
        return c.op("constant_pad_nd", c.x, widths, value)
    grown = c.op("constant_pad_nd", c.x, [greatest(width, 0) for width in widths], value)
    return c.op("constant_pad_nd", grown, [least(width, 0) for width in widths])


@reads("Pad")
def pad(c: Call) -> Any:
    widths, mode = c.numbers(1, "pads"), c.get("mode", "constant")
    axes = c.numbers(3, "", range(c.x.rank))
    befores, afters = [0] * c.x.rank, [0] * c.x.rank
    for axis, before, after in zip(axes, widths, widths[len(axes) :]):
        befores[axis], afters[axis] = before, after
    if mode == "constant":
        return _padded(c, aten_pads(befores, afters), c.number(2, "value", 0))
    modes = {"reflect": "reflect", "edge": "replicate", "wrap": "circular"}
    support(mode in modes, f"the mode {mode!r}")
    fits = all(
        0 <= width < size for own in (befores, afters) for width, size in zip(own, c.x.shape)
    )
    if 3 <= c.x.rank <= 5 and fits and not any(befores[:2] + afters[:2]):
        return c.op("pad", c.x, aten_pads(befores[2:], afters[2:]), modes[mode])
    c.freeze()
    x: Any = c.x
    for axis, (length, before, after) in enumerate(zip(c.x.shape, befores, afters)):
        kept = np.arange(max(-before, 0), length - max(-after, 0))
        places = np.pad(kept, (max(before, 0), max(after, 0)), mode)
        x = c.op("index_select", x, axis, c.constant(places, "i64")) if before or after else x
    return x


@reads("Trilu")
def triangle(c: Call) -> Any:
    return c.op("triu" if c.get("upper", 1) else "tril", c.x, c.number(1, default=0))


@reads("DepthToSpace")
def depth_to_space(c: Call) -> Any:
    (batch, depth, height, width), block = c.sizes(c.x), c.get("blocksize")
    if c.get("mode") == "CRD":
        return c.op("pixel_shuffle", c.x, block)
    blocks = c.op("reshape", c.x, [batch, block, block, depth // block**2, height, width])
    moved = c.op("permute", blocks, [0, 3, 4, 1, 5, 2])
    return c.reshaped(moved, [batch], [depth // block**2], [height, block], [width, block])


@reads("SpaceToDepth")
def space_to_depth(c: Call) -> Any:
    (batch, depth, height, width), block = c.sizes(c.x), c.get("blocksize")
    if c.get("mode") == "CRD":
        return c.op("pixel_unshuffle", c.x, block)
    blocks = c.op("reshape", c.x, [batch, depth, height // block, block, width // block, block])
    moved = c.op("permute", blocks, [0, 3, 5, 1, 2, 4])
    return c.reshaped(moved, [batch], [depth, block, block], [height // block], [width // block])


@reads("OneHot")
def one_hot(c: Call) -> Any:
    depth = c.number(1)
    depth = depth if isinstance(depth, int) else int(depth)
    axis = c.get("axis", -1) % (c.x.rank + 1)
    places = c.op("unsqueeze", c.cast(c.indices(c.x, depth), "i64"), axis)
    classes = c.op("arange", depth, dtype=Word("i64"))
    classes = c.op("reshape", classes, [depth] + [1] * (c.x.rank - axis))
    is_hot = c.op(
        "logical_or", c.op("eq", places, classes), c.op("eq", places, c.op("sub", classes, depth))
    )
    return c.op("where", is_hot, c.op("select", c[2], 0, 1), c.op("select", c[2], 0, 0))
