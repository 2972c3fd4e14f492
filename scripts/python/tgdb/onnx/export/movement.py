"""New tensors, views, joins and indexing."""

import math
from collections.abc import Sequence

from ...graph import Size, Value
from ..storage import FLOATS, NARROW_FLOATS
from .builder import Tensor, need
from .call import Call, translates

_END = 2**63 - 1


@translates("clone", "contiguous", "alias", "detach", "lift_fresh_copy", "_to_copy", "to")
def same(c: Call) -> Tensor:
    return c.b.cast(c.x, c.dtype)


@translates("scalar_tensor")
def scalar_tensor(c: Call) -> Tensor:
    return c.b.cast(c.x, c.dtype) if isinstance(c["s"], Value) else c.input("s")


@translates("full", "full_like", "zeros", "zeros_like", "ones", "ones_like")
def full(c: Call) -> Tensor:
    number = c.get("fill_value", int(c.node.op.startswith("ones")))
    return c.b.op("Expand", c.promoted(number), c.shape)


@translates("arange")
def arange(c: Call) -> Tensor:
    ends = [c.get("start", 0), c["end"], c.get("step", 1)]
    need(all(isinstance(end, int) for end in ends) and c.dtype not in NARROW_FLOATS)
    return c.b.op("Range", *map(c.b.size, ends))


def _is_same_symbol(a: int, b: int) -> bool:
    return isinstance(a, Size) and isinstance(b, Size) and bool(a.symbol) and a.symbol == b.symbol


@translates("reshape", "view", "_unsafe_view", "flatten", "unflatten")
def reshape(c: Call) -> Tensor:
    """With 0 for a dim that stays and -1 for one other, most shapes are constants."""
    need("dtype" not in c.node.args)
    old = c.first.shape
    shape = [
        0 if place < len(old) and _is_same_symbol(size, old[place]) else size
        for place, size in enumerate(c.shape)
    ]
    if sum(isinstance(size, Size) for size in shape) == 1:
        shape = [-1 if isinstance(size, Size) else size for size in shape]
    return c.b.op("Reshape", c.x, shape)


@translates("unsqueeze")
def unsqueeze(c: Call) -> Tensor:
    return c.b.op("Unsqueeze", c.x, [c["dim"] % len(c.shape)])


@translates("squeeze")
def squeeze(c: Call) -> Tensor:
    dims = c.get("dim", list(range(c.rank)))
    axes = {c.axis(dim) for dim in (dims if isinstance(dims, list) else [dims])}
    ones = sorted(axis for axis in axes if c.first.shape[axis] == 1)
    return c.b.op("Squeeze", c.x, ones) if ones else c.x


@translates("permute")
def permute(c: Call) -> Tensor:
    need(c.rank > 0)
    return c.b.op("Transpose", c.x, perm=[c.axis(dim) for dim in c["dims"]])


@translates("transpose", "t")
def transpose(c: Call) -> Tensor:
    order, a, b = list(range(c.rank)), c.axis(c.get("dim0", 0)), c.axis(c.get("dim1", -1))
    order[a], order[b] = b, a
    return c.b.op("Transpose", c.x, perm=order)


@translates("expand", "broadcast_to")
def expand(c: Call) -> Tensor:
    return c.b.op("Expand", c.x, c.shape)


@translates("repeat")
def repeat(c: Call) -> Tensor:
    need(len(c["repeats"]) == c.rank > 0)
    return c.b.op("Tile", c.x, c["repeats"])


@translates("slice")
def slice_(c: Call) -> Tensor:
    return c.b.op("Slice", c.x, [c.get("start", 0)], [c.get("end", _END)], [c.axis()], [c["step"]])


@translates("flip")
def flip(c: Call) -> Tensor:
    axes = [c.axis(dim) for dim in c["dims"]]
    need(axes)
    return c.b.op("Slice", c.x, [-1] * len(axes), [-_END] * len(axes), axes, [-1] * len(axes))


@translates("select")
def select(c: Call) -> Tensor:
    return c.b.op("Gather", c.x, c.b.size(c["index"]), axis=c.axis())


@translates("split", "split_with_sizes", "chunk")
def split(c: Call) -> Sequence[Tensor]:
    lengths = [result.shape[c.axis()] for result in c.node.results]
    return c.b.ops("Split", [c.x, lengths], len(lengths), axis=c.axis())


@translates("cat")
def cat(c: Call) -> Tensor:
    parts = [c.promoted(part) for part in c["tensors"] if len(part.shape) == len(c.shape)]
    return c.b.op("Concat", *parts, axis=c["dim"] % len(c.shape))


@translates("triu", "tril")
def triangle(c: Call) -> Tensor:
    return c.b.op("Trilu", c.x, c.b.size(c["diagonal"]), upper=int(c.node.op == "triu"))


@translates("constant_pad_nd", "pad")
def pad(c: Call) -> Tensor:
    modes = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}
    need(c.rank > 0 and all(width >= 0 for width in c["pad"]))
    widths = [*c["pad"], *[0] * (2 * c.rank - len(c["pad"]))]
    pads = widths[-2::-2] + widths[::-2]
    return c.b.op("Pad", c.x, pads, c.get("value", 0), mode=modes[c.get("mode", "constant")])


def _indices(c: Call, value: Value) -> Tensor:
    need(value.dtype in ("i32", "i64"))
    return c.tensors[value]


@translates("embedding")
def embedding(c: Call) -> Tensor:
    return c.b.op("Gather", c.x, _indices(c, c["indices"]))


@translates("index_select")
def index_select(c: Call) -> Tensor:
    need(c["index"].shape)
    return c.b.op("Gather", c.x, _indices(c, c["index"]), axis=c.axis())


@translates("index")
def index(c: Call) -> Tensor:
    given = [(axis, value) for axis, value in enumerate(c["indices"]) if value is not None]
    need(len(given) == 1)
    return c.b.op("Gather", c.x, _indices(c, given[0][1]), axis=given[0][0])


@translates("gather")
def gather(c: Call) -> Tensor:
    need(len(c.shape) == c.rank)
    return c.b.op("GatherElements", c.x, _indices(c, c["index"]), axis=c.axis())


@translates("scatter", "scatter_add", "scatter_reduce")
def scatter(c: Call) -> Tensor:
    need("src" in c.node.args and c.get("include_self", True))
    need(c["src"].shape == c["index"].shape and len(c["src"].shape) == c.rank)
    kinds = {None: "none", "sum": "add", "prod": "mul", "amax": "max", "amin": "min"}
    reducer = "sum" if c.node.op == "scatter_add" else c.get("reduce")
    need(reducer in kinds and (reducer is None or c.dtype not in NARROW_FLOATS))
    b, places, x, source = c.b, _indices(c, c["index"]), c.x, c.input("src")

    def scattered(into: Tensor, items: Tensor, kind: str) -> Tensor:
        if into.dtype == "bool" and kind != "none":
            into, items = b.cast(into, "i32"), b.cast(items, "i32")
        return b.op("ScatterElements", into, places, items, axis=c.axis(), reduction=kind)

    result = scattered(x, source, kinds[reducer])
    if reducer in ("amax", "amin") and c.dtype in FLOATS and not result.is_tame:
        has_nan = b.cast(scattered(b.op("IsNaN", x), b.op("IsNaN", source), "max"), "bool")
        return b.op("Where", has_nan, math.nan, result)
    return result


@translates("nonzero")
def nonzero(c: Call) -> Tensor:
    need(c.rank > 0)
    return c.b.op("Transpose", c.b.op("NonZero", c.b.cast(c.x, "bool")), perm=[1, 0])
