"""The values of small tensors that follow from constants and shapes."""

import contextlib
import functools
import importlib
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ...arrays import numpy_dtype
from ...builder.terms import Dim, greatest, least
from ...dtypes import DTYPES
from .call import Call, Tensor
from .movement import slices_of

MOST_ELEMENTS = 64
_SIZE_DTYPES = ("i32", "i64")


def _quotient(a: Any, b: Any) -> Any:
    if not isinstance(a, int):
        return np.divide(a, b)
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _remainder(c: Call, a: Any, b: Any) -> Any:
    return np.fmod(a.astype(c.x.array.dtype), b.astype(c.x.array.dtype)) if c.get("fmod") else a % b


def _each(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda c, *arrays: functools.reduce(np.frompyfunc(function, 2, 1), arrays)


def _plain(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda c, *arrays: function(*arrays)


def _extreme(on_sizes: Any, on_floats: Any) -> Callable[..., Any]:
    return _each(lambda a, b: on_sizes(a, b) if isinstance(a, int) else on_floats(a, b))


def _sliced(c: Call, x: Any, *_: Any) -> Any:
    for axis, start, end, step in slices_of(c):
        x = x[(slice(None),) * axis + (slice(start, end, step),)]
    return x


def _product(c: Call, x: Any, *_: Any) -> Any:
    return math.prod(x.flat) if math.prod(c.result.shape) == 1 else None


def _filled(c: Call, _: Any) -> Any:
    return None if c.get("value") is None else np.full(c.result.shape, c.get("value").flat[0])


def _joined(c: Call, *arrays: Any) -> Any:
    return np.concatenate(arrays, c.axis())


def _taken(c: Call, x: Any, places: Any) -> Any:
    return np.take(x, places.astype(np.int64), c.axis())


def _transposed(c: Call, x: Any) -> Any:
    return x.transpose(c.get("perm"))


def _expanded(c: Call, x: Any, _: Any) -> Any:
    return np.broadcast_to(x, c.result.shape)


def _first(c: Call, x: Any, *_: Any) -> Any:
    return x


# Each gives the elements of the result in order, or None.
_FOLDS: dict[str, Callable[..., Any]] = {
    "Add": _plain(np.add),
    "Sub": _plain(np.subtract),
    "Mul": _plain(np.multiply),
    "Div": _each(_quotient),
    "Mod": _remainder,
    "Neg": _plain(np.negative),
    "Abs": _plain(np.frompyfunc(lambda x: -x if x < 0 else x, 1, 1)),
    "Min": _extreme(least, np.minimum),
    "Max": _extreme(greatest, np.maximum),
    "Floor": _plain(np.floor),
    "Ceil": _plain(np.ceil),
    "Sqrt": _plain(np.sqrt),
    "Pow": _plain(lambda a, b: np.power(a.astype(float), b.astype(float))),
    "Reciprocal": _plain(np.reciprocal),
    "Equal": _plain(np.equal),
    "Less": _plain(np.less),
    "LessOrEqual": _plain(np.less_equal),
    "Greater": _plain(np.greater),
    "GreaterOrEqual": _plain(np.greater_equal),
    "Not": _plain(np.logical_not),
    "And": _plain(np.logical_and),
    "Or": _plain(np.logical_or),
    "Xor": _plain(np.logical_xor),
    "Where": _plain(np.where),
    "Concat": _joined,
    "Gather": _taken,
    "Slice": _sliced,
    "Transpose": _transposed,
    "Expand": _expanded,
    "Tile": _plain(lambda x, repeats: np.tile(x, repeats.astype(np.int64))),
    "Range": _plain(lambda start, end, step: np.arange(start.item(), end.item(), step.item())),
    "ReduceProd": _product,
    "ConstantOfShape": _filled,
}
_FOLDS.update(dict.fromkeys(["Identity", "Cast", "CastLike", "Reshape", "Flatten"], _first))
_FOLDS.update(Squeeze=_first, Unsqueeze=_first)
# Only their first inputs give elements. The others give the shape, or places.
_SHAPED_BY_INPUT = {"ConstantOfShape": 0, "Range": 0, "Expand": 1, "Tile": 1, "Slice": 1}
_SHAPED_BY_INPUT |= {"Gather": 1, "Reshape": 1}


def _objects(x: Tensor) -> Any:
    return x.known.astype(object) if x.dtype in _SIZE_DTYPES else x.known


def _is_small(x: Tensor | None) -> bool:
    return x is not None and math.prod(x.shape) <= MOST_ELEMENTS


def _keeps_symbols(c: Call, inputs: list[Tensor]) -> bool:
    """Whether the folded value is right at other sizes too."""
    if c.kind == "Equal" and any(not x.has_dims and (x.array < 0).all() for x in inputs):
        return True  # exporters ask whether a size is -1
    if not any(x.has_dims for x in inputs):
        return True
    if c.kind not in _FOLDS:
        return False
    is_shaped = any(x.has_dims for x in inputs[_SHAPED_BY_INPUT.get(c.kind, len(inputs)) :])
    return (
        c.result.dtype in _SIZE_DTYPES and not is_shaped and c.kind != "Pow" and not c.get("fmod")
    )


def _as_result(elements: Any, result: Tensor) -> Any:
    if isinstance(elements, Dim):
        elements = np.array([elements], object)
    array = np.asarray(elements).reshape(result.shape)
    if result.dtype in _SIZE_DTYPES and any(isinstance(item, Dim) for item in array.flat):
        return array
    return array.astype(numpy_dtype(result.dtype))


_MOVES_FIRST = {"Gather", "Slice", "Transpose", "Expand"}
_MOVES_FIRST |= {kind for kind, own in _FOLDS.items() if own is _first}


def follow_slots(c: Call) -> None:
    """Through the ops that only move elements."""
    inputs = [x for x in c.inputs if x is not None]
    moved = len(inputs) if c.kind == "Concat" else int(c.kind in _MOVES_FIRST)
    is_placed = all(x.known is not None for x in inputs[moved:])
    if not any(x.slots is not None for x in inputs[:moved]) or not is_placed or c.node.domain:
        return
    if _is_small(c.results[0]) and all(map(_is_small, inputs)):
        slots = [np.full(x.shape, -1) if x.slots is None else x.slots for x in inputs[:moved]]
        with contextlib.suppress(IndexError, ValueError):
            elements = _FOLDS[c.kind](c, *slots, *(x.array for x in inputs[moved:]))
            c.result.slots = np.reshape(elements, c.result.shape)


def _by_reference(c: Call, *arrays: Any) -> Any:
    """ONNX's own evaluator takes long to import, so it is used only when a value is needed."""
    given = {name: x.array for name, x in zip(c.node.input, c.inputs) if x}
    reference = importlib.import_module("onnx.reference")
    return reference.ReferenceEvaluator(c.node, {"": c.opset}).run(None, given)[0]


def fold(c: Call) -> bool:
    """Gives the result its value, if it can. True if that is made of sizes, and needs no op."""
    inputs = [x for x in c.inputs if x is not None]
    is_sure = inputs and len(c.results) == 1 and not re.match("Random|Dropout|Shape|Size", c.kind)
    general = _by_reference if c.context.folds_all and is_sure else None
    evaluate: Callable[..., Any] | None = _FOLDS.get(c.kind, general)
    if evaluate is None or c.node.domain or not _is_small(c.results[0]):
        return False
    if not all(x.known is not None and _is_small(x) for x in inputs):
        return False
    if DTYPES[c.result.dtype].is_minifloat:  # NumPy rounds to those in its own way
        return False
    noted = len(c.context.frozen_by)
    try:
        with np.errstate(all="ignore"):
            elements = evaluate(c, *map(_objects, inputs))
            c.result.known = None if elements is None else _as_result(elements, c.result)
    except (ArithmeticError, IndexError, RuntimeError, TypeError, ValueError):
        return False  # the op itself says what is wrong, when it runs
    del c.context.frozen_by[noted:]
    c.result.is_frozen = any(x.is_frozen for x in inputs) or not _keeps_symbols(c, inputs)
    return c.result.has_dims and not c.result.is_frozen
