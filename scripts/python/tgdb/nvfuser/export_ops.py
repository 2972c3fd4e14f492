"""ATen's ops as calls of fd.ops. A rule's result may still lack the node's dtype."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..graph import Node, Value
from .dtypes import BOOLEAN, COMPLEX, HALVES, INTEGER, REAL, dtype_of_number, kind_of, widened
from .listing import Listing, Variable, data_type
from .vocabulary import COMPARISONS, FLOAT_OPS, ON_INTEGERS, PROMOTING_OPS, TYPE_KEEPING_OPS

Rule = Callable[[Listing, Node], Any]
Condition = Callable[[Node], Any]
RULES: dict[str, tuple[Rule, Condition]] = {}


def _has_only_tensors(node: Node) -> bool:
    return not any(x.is_scalar for x in node.operands)


def _rule(*names: str, when: Condition = _has_only_tensors) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, (rule, when)))
        return rule

    return register


def _first(node: Node) -> Any:
    return next(iter(node.args.values()))


def _like(s: Listing, node: Node, name: str, /, *args: Any, **keywords: Any) -> Variable:
    return s.op(name, node.results[0].dtype, node.results[0].shape, *args, **keywords)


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
        and not (dtype in HALVES and (node.op == "nextafter" or (numbers and is_exact_op)))
    )


@_rule(*FLOAT_OPS, *PROMOTING_OPS, *COMPARISONS, *ON_INTEGERS, when=_needs_no_promotion)
@_rule(*TYPE_KEEPING_OPS, *_LOGICAL, "div", "where", when=_needs_no_promotion)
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


@_rule("copysign", when=_needs_no_promotion)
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


@_rule("_to_copy", "prims.convert_element_type", "alias", "detach", "item")
def _same(s: Listing, node: Node) -> Variable:
    return s.operand(_first(node))


@_rule("clone")
def _clone(s: Listing, node: Node) -> Variable:
    return _like(s, node, "set", s.operand(_first(node)))


@_rule("full", "scalar_tensor", when=lambda node: True)
def _full(s: Listing, node: Node) -> Variable:
    fill = node.args["fill_value" if node.op == "full" else "s"]
    return s.full(node.results[0].shape, fill, node.results[0].dtype)


def _counts_integers(node: Node) -> bool:
    limits = [x for key, x in node.args.items() if key != "dtype"]
    return kind_of(node.results[0].dtype) == INTEGER and all(isinstance(x, int) for x in limits)


@_rule("arange", "prims.iota", when=_counts_integers)
def _iota(s: Listing, node: Node) -> Variable:
    result = node.results[0]
    numbers = [result.shape[0], node.args.get("start", 0), node.args.get("step", 1)]
    return _like(s, node, "iota", *map(s.operand, numbers), dtype=data_type(result.dtype))


@_rule("expand", "prims.broadcast_in_dim")
def _broadcast(s: Listing, node: Node) -> Variable:
    dims = node.args.get("broadcast_dimensions")
    return s.broadcast(s.operand(_first(node)), node.results[0].shape, dims)


@_rule(
    "reshape",
    "view",
    "_unsafe_view",
    "squeeze",
    "unsqueeze",
    when=lambda node: _has_only_tensors(node) and "dtype" not in node.args,
)
def _reshape(s: Listing, node: Node) -> Variable:
    x, shape = s.operand(_first(node)), node.results[0].shape
    return x if x.shape == shape else s.reshape(x, shape)


def _has_dims(node: Node) -> bool:
    return _has_only_tensors(node) and all(x.shape for x in node.operands)


def _dim(node: Node, key: str = "dim") -> int:
    return int(node.args[key] % len(node.operands[0].shape))


@_rule("permute", when=_has_dims)
def _permute(s: Listing, node: Node) -> Variable:
    dims = [dim % len(node.args["dims"]) for dim in node.args["dims"]]
    return _like(s, node, "permute", s.operand(_first(node)), dims=dims)


@_rule("slice", when=_has_dims)
def _slice(s: Listing, node: Node) -> Variable:
    """nvFuser has no steps, so a slice with one picks its places."""
    x, dim, shape = s.operand(_first(node)), _dim(node), node.operands[0].shape
    places = range(shape[dim])[node.args["start"] : node.args["end"] : node.args["step"]]
    if places.step != 1 and len(places) > 1:
        numbers = map(s.operand, [len(places), places.start, places.step])
        index = s.op("iota", "i64", [len(places)], *numbers, dtype=data_type("i64"))
        return _like(s, node, "index_select", x, index, dim=dim)
    starts, ends = [0] * len(shape), list(shape)
    starts[dim], ends[dim] = places.start, places.start + len(places)
    return _like(
        s, node, "slice", x, start_indices=starts, end_indices=ends, strides=[1] * len(shape)
    )


@_rule("constant_pad_nd", when=_has_dims)
def _pad(s: Listing, node: Node) -> Variable:
    x, fill = s.operand(_first(node)), node.args["value"]
    number: Any = {BOOLEAN: bool, INTEGER: int, REAL: float}.get(kind_of(x.dtype), complex)
    return _like(s, node, "pad", x, node.args["pad"], s.operand(number(fill)))


@_rule("cat", when=lambda node: len({(x.dtype, len(x.shape)) for x in node.operands}) == 1)
def _cat(s: Listing, node: Node) -> Variable:
    return _like(s, node, "cat", [s.operand(x) for x in node.operands], dim=_dim(node))


@_rule("index_select", "gather", when=_has_dims)
def _pick(s: Listing, node: Node) -> Variable:
    return _like(s, node, node.op, *map(s.operand, node.operands), dim=_dim(node))


@_rule(
    "scatter",
    when=lambda node: _has_dims(node) and set(node.args) == {"self", "dim", "index", "src"},
)
def _scatter(s: Listing, node: Node) -> Variable:
    return _like(s, node, "scatter", *map(s.operand, node.operands), dim=_dim(node))


def _adds_to_a_row(node: Node) -> bool:
    is_flat = all(len(x.shape) == 1 and x.dtype != "bool" for x in node.operands)
    fits = node.args["index"].shape == node.args["src"].shape
    return is_flat and fits and node.args["reduce"] == "sum" and node.args["include_self"]


@_rule("scatter_reduce", when=_adds_to_a_row)
def _scatter_add(s: Listing, node: Node) -> Variable:
    base, index, source = map(s.operand, node.operands)
    base, source = (s.reshape(x, [*(x.shape or []), 1]) for x in (base, source))
    total = s.op("index_put_accumulate", base.dtype, base.shape, base, index, source)
    return s.reshape(total, node.results[0].shape)


def _reduced_dims(node: Node) -> list[int]:
    rank, dims = len(node.operands[0].shape), node.args.get("dim")
    return sorted(dim % rank for dim in ([dims] if isinstance(dims, int) else dims or range(rank)))


def _is_ordered(node: Node) -> bool:
    return _has_dims(node) and kind_of(node.operands[0].dtype) in (INTEGER, REAL)


@_rule("sum", "prod", when=lambda node: _has_dims(node) and node.results[0].dtype != "bool")
@_rule("amax", "amin", when=_is_ordered)
def _reduce(s: Listing, node: Node) -> Variable:
    result, name = node.results[0], node.op.removeprefix("a")
    dtype = "i64" if name in ("sum", "prod") and result.dtype == "i32" else widened(result.dtype)
    x = s.cast(s.cast(s.operand(_first(node)), result.dtype), dtype)
    keepdim = node.args.get("keepdim", False)
    return s.op(name, dtype, result.shape, x, dims=_reduced_dims(node), keepdim=keepdim)


def _has_whole_correction(node: Node) -> bool:
    return _is_ordered(node) and isinstance(node.args.get("correction"), int)


@_rule("var", "var_mean", when=_has_whole_correction)
def _spread(s: Listing, node: Node) -> list[Variable]:
    x = s.cast(s.operand(_first(node)), widened(node.operands[0].dtype))
    keywords = {key: node.args[key] for key in ("correction", "keepdim")}
    types = [(x.dtype, result.shape) for result in node.results]
    return s.several(f"ops.{node.op}", types, x, dims=_reduced_dims(node), **keywords)


@_rule("argmax", when=lambda node: _is_ordered(node) and node.args["dim"] is not None)
def _argmax(s: Listing, node: Node) -> Variable:
    """The first place that holds the maximum, or a NaN."""
    shape, dim = node.operands[0].shape, _dim(node)
    x = s.cast(s.operand(_first(node)), widened(node.operands[0].dtype))
    top = s.op("max", x.dtype, [*shape[:dim], 1, *shape[dim + 1 :]], x, dims=[dim], keepdim=True)
    is_top = s.op("eq", "bool", shape, x, s.broadcast(top, shape))
    is_top = s.op("logical_or", "bool", shape, is_top, s.op("ne", "bool", shape, x, x))
    count, zero, one = map(s.operand, [shape[dim], 0, 1])
    places = s.broadcast(s.op("iota", "i64", [shape[dim]], count, zero, one), shape, [dim])
    found = s.op("where", "i64", shape, is_top, places, count)
    return _like(s, node, "min", found, dims=[dim], keepdim=node.args["keepdim"])


@_rule("cumsum", when=lambda node: _has_dims(node) and node.results[0].dtype != "bool")
def _cumsum(s: Listing, node: Node) -> Variable:
    result = node.results[0]
    dtype = "i64" if result.dtype == "i32" else widened(result.dtype)
    x = s.cast(s.cast(s.operand(_first(node)), result.dtype), dtype)
    return s.op("cumsum", dtype, result.shape, x, dim=_dim(node))


@_rule("argsort", when=_is_ordered)
def _argsort(s: Listing, node: Node) -> Variable:
    keywords = {"dim": _dim(node), "descending": node.args["descending"], "stable": True}
    return _like(s, node, "argsort", s.operand(_first(node)), **keywords)


@_rule(
    "matmul",
    "mm",
    "bmm",
    "linear",
    when=lambda node: (
        _is_ordered(node) and (node.op != "linear" or len(node.operands[1].shape) == 2)
    ),
)
def _product(s: Listing, node: Node) -> Variable:
    name = "linear" if node.op == "linear" else "matmul"
    return _like(s, node, name, *map(s.operand, node.operands))
