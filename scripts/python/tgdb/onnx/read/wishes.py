"""Values for the inputs that decide a shape or an axis, which the import must then know.

A node that needs such a value wishes for one that suits it. If its operand is only some inputs'
elements moved about, they get that value. The model is then imported anew.
"""

import math
from collections.abc import Callable
from typing import Any

from .call import Call, Tensor

Shape = list[int] | None  # of the node's first result, if the model declares it in numbers


def _reshape(c: Call, count: int, declared: Shape) -> list[int]:
    if declared and (len(declared), math.prod(declared)) == (count, math.prod(c.x.shape)):
        return declared
    kept = c.x.shape[: count - 1]
    return [*kept, math.prod(c.x.shape[len(kept) :])] + [1] * (count - len(kept) - 1)


def _slice_ends(c: Call, count: int, declared: Shape) -> list[int]:
    axes = c[3].known.tolist() if c.optional(3) and c[3].known is not None else range(count)
    return [start + (declared or c.x.shape)[axis] for start, axis in zip(c.numbers(1), axes)]


def _axes(c: Call, count: int, declared: Shape) -> list[int]:
    """Those where the shapes of its operand and its result part, or else the first."""
    whole, less = sorted([c.x.shape, declared or c.x.shape], key=len, reverse=True)
    if len(whole) == len(less):
        found = [axis for axis, (a, b) in enumerate(zip(whole, less)) if a != b]
    else:
        found = []
        for axis, size in enumerate(whole):
            if less[axis - len(found) : axis - len(found) + 1] != [size]:
                found.append(axis)
    if len(found) == count:
        return found
    ones = [axis for axis, size in enumerate(c.x.shape) if size == 1]
    return ones[:count] if c.kind == "Squeeze" else list(range(count))


def _factors(c: Call, count: int, declared: Shape) -> list[Any]:
    if declared and len(declared) == count and all(c.x.shape):
        return [new / old for new, old in zip(declared, c.x.shape)]
    return [1] * (count - 2) + [2] * min(count, 2)


def _pads(c: Call, count: int, declared: Shape) -> list[int]:
    if not declared or 2 * len(declared) != count:
        return [1] * count
    grown = [new - old for new, old in zip(declared, c.x.shape)]
    return [total // 2 for total in grown] + [total - total // 2 for total in grown]


def _shape(c: Call, count: int, declared: Shape) -> list[int]:
    return (declared or (c.x.shape if c.kind != "ConstantOfShape" else [2] * count))[-count:]


def _split(c: Call, count: int, declared: Shape) -> list[int]:
    whole = c.x.shape[c.axis()]
    first = declared[c.axis()] if declared and count > 1 else whole // count
    rest = [(whole - first) // (count - 1)] * (count - 2) if count > 1 else []
    return [first, *rest, whole - first - sum(rest)][:count]


def _along_axis(default: int) -> Callable[[Call, int, Shape], list[int]]:
    return lambda c, count, declared: [declared[c.get("axis", -1)] if declared else default]


def _all(number: int) -> Callable[[Call, int, Shape], list[int]]:
    return lambda c, count, declared: [number] * count


def _first_axes(c: Call, count: int, declared: Shape) -> list[int]:
    return list(range(count))


# By op and input. Any other gets ones.
_WISHES: dict[tuple[str, int], Callable[[Call, int, Shape], list[Any]]] = {
    ("Reshape", 1): _reshape,
    ("Slice", 2): _slice_ends,
    ("Pad", 1): _pads,
    ("Split", 1): _split,
    ("TopK", 1): _along_axis(1),
    ("OneHot", 1): _along_axis(4),
    ("Range", 1): _along_axis(4),
    ("Loop", 0): _all(3),
    **dict.fromkeys([("Slice", 3), ("Pad", 3), ("CumSum", 1), ("CumProd", 1)], _first_axes),
    **dict.fromkeys([("Squeeze", 1), ("Unsqueeze", 1), ("Reduce", 1)], _axes),
    **dict.fromkeys([("Tile", 1), ("Upsample", 1), ("Resize", 1), ("Resize", 2)], _factors),
    **dict.fromkeys([("Expand", 1), ("ConstantOfShape", 0), ("Resize", 3)], _shape),
    **dict.fromkeys([("Slice", 1), ("Range", 0), ("Dropout", 2), ("Trilu", 1)], _all(0)),
}


def wished_elements(c: Call, place: int, declared: Shape) -> dict[int, Any]:
    """By the numbers that `Tensor.slots` gives the inputs' elements."""
    x: Tensor = c[place]
    wish = _WISHES.get(("Reduce" if c.kind.startswith("Reduce") else c.kind, place), _all(1))
    try:
        return (
            dict(zip(x.slots.flat, wish(c, x.slots.size, declared))) if x.slots is not None else {}
        )
    except (ArithmeticError, LookupError):
        return {}  # the node is malformed, as the next attempt will say
