"""ATen's elementwise ops as calls of fd.ops."""

from typing import Any

from ..graph import Node, Value
from .dtypes import BOOLEAN, COMPLEX, INTEGER, NARROW_FLOATS, dtype_of_number, kind_of, widened
from .listing import Listing, Variable, rule
from .vocabulary import COMPARISONS, FLOAT_OPS, ON_INTEGERS, PROMOTING_OPS, TYPE_KEEPING_OPS

_OPTIONS = {"alpha": 1, "rounding_mode": None, "decimals": 0}
_LOGICAL = ["logical_and", "logical_or", "logical_not", "logical_xor"]


def _operands(node: Node) -> list[Any]:
    return [x for key, x in node.args.items() if key not in _OPTIONS and key != "condition"]


def _tensors(node: Node) -> list[Value]:
    return [x for x in _operands(node) if isinstance(x, Value) and not x.is_scalar]


def _needs_no_promotion(node: Node) -> bool:
    """Whether it computes in the one dtype of its tensors, with no option that nvFuser lacks."""
    dtypes = {x.dtype for x in _tensors(node)}
    if len(dtypes) != 1:
        return False
    dtype, result = dtypes.pop(), node.results[0].dtype
    kind = kind_of(dtype)
    numbers = [x for x in _operands(node) if x not in _tensors(node)]
    kinds = [kind_of(x.dtype if isinstance(x, Value) else dtype_of_number(x)) for x in numbers]
    plain = _OPTIONS | ({"rounding_mode": "trunc"} if kind == INTEGER else {})
    is_exact_op = node.op in [*COMPARISONS, *_LOGICAL, "where", "fmod", "remainder", "nextafter"]
    return (
        all(node.args.get(key, value) == value for key, value in plain.items())
        and all(own <= kind for own in kinds)
        and (result in (dtype, "bool") or node.op in ("real", "imag", "complex"))
        and (kind != BOOLEAN or node.op in [*COMPARISONS, *_LOGICAL, "where"])
        and (kind != COMPLEX or node.op in ("real", "imag", "where", "add", "sub", "mul", "neg"))
        and not (dtype in NARROW_FLOATS and (node.op == "nextafter" or (numbers and is_exact_op)))
    )


@rule(*FLOAT_OPS, *PROMOTING_OPS, *COMPARISONS, *ON_INTEGERS, when=_needs_no_promotion)
@rule(*TYPE_KEEPING_OPS, *_LOGICAL, "div", "where", when=_needs_no_promotion)
def _elementwise(s: Listing, node: Node) -> Variable:
    result, own = node.results[0], _tensors(node)[0].dtype
    dtype = "bool" if node.op in _LOGICAL else own if node.op == "where" else widened(own)
    operands = [s.operand(x) for x in _operands(node)]
    operands = [x if x.shape is None else s.cast(x, dtype) for x in operands]
    if node.op == "where":
        operands.insert(0, s.cast(s.operand(node.args["condition"]), "bool"))
    operands = [s.broadcast(x, result.shape) if x.shape else x for x in operands]
    name = "ne" if node.op == "logical_xor" else node.op
    computed = result.dtype if node.op == "where" else widened(result.dtype)
    return s.op(name, computed, result.shape, *operands)


@rule("copysign", when=_needs_no_promotion)
def _copysign(s: Listing, node: Node) -> Variable:
    shape, dtype = node.results[0].shape, widened(node.results[0].dtype)
    x, sign = (
        s.broadcast(s.cast(s.operand(x), dtype), shape)
        if isinstance(x, Value) and not x.is_scalar
        else s.full(shape, x, dtype)
        for x in _operands(node)
    )
    size = s.op("abs", dtype, shape, x)
    negative = s.op("signbit", "bool", shape, sign)
    return s.op("where", dtype, shape, negative, s.op("neg", dtype, shape, size), size)


@rule("special_ndtri", when=_needs_no_promotion)
def _ndtri(s: Listing, node: Node) -> Variable:
    shape, dtype = node.results[0].shape, widened(node.results[0].dtype)
    doubled = s.op("mul", dtype, shape, s.operand(node.operands[0]), s.operand(2.0))
    return s.op("mul", dtype, shape, s.op("erfcinv", dtype, shape, doubled), s.operand(-(2**0.5)))


@rule("hypot", when=lambda node: _needs_no_promotion(node) and node.results[0].dtype != "f64")
def _hypot(s: Listing, node: Node) -> Variable:
    """In f64 the squares cannot overflow. An infinity wins over a NaN."""
    shape = node.results[0].shape
    sides = [s.broadcast(s.cast(s.operand(x), "f64"), shape) for x in _operands(node)]
    total = s.op("add", "f64", shape, *(s.op("mul", "f64", shape, x, x) for x in sides))
    is_infinite = s.op(
        "logical_or", "bool", shape, *(s.op("isinf", "bool", shape, x) for x in sides)
    )
    infinity = s.operand(float("inf"))
    return s.op("where", "f64", shape, is_infinite, infinity, s.op("sqrt", "f64", shape, total))
