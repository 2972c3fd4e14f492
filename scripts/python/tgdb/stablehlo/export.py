"""Any graph as StableHLO. JAX's primitives write it, each as the op of the same name."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ..arrays import numpy_dtype
from ..errors import UnavailableError
from ..graph import Graph, Node, Value
from . import module, originals, syntax
from .module import Function
from .types import DTYPES

_UNARY = """neg ceil floor sqrt rsqrt exp exp2 expm1 log log1p sin cos tan asin acos atan sinh cosh
tanh asinh acosh atanh erf erfc lgamma digamma real imag"""
_BINARY = "atan2 nextafter complex"


def _wide(x: Any) -> Any:
    """Sums of halves are made in f32, as ATen makes them."""
    return (
        x.astype(np.float32)
        if jnp.issubdtype(x.dtype, jnp.floating) and x.dtype.itemsize < 4
        else x
    )


def _nearest_power_of_two(x: Any) -> Any:
    """Of an f32's magnitude, as an e8m0. Zero gives the least."""
    bits = lax.bitcast_convert_type(x, np.uint32) & 0x7FFFFFFF
    half = jnp.where(bits < 1 << 23, (1 << 22) - 1, 1 << 22).astype(np.uint32)
    code = jnp.minimum((bits + half) >> 23, 0xFF).astype(np.uint8)
    return lax.bitcast_convert_type(code, numpy_dtype("f8e8m0"))


def _converted(x: Any, dtype: Any) -> Any:
    """As ATen converts, where StableHLO does otherwise or leaves the result open."""
    if jnp.iscomplexobj(x) and not jnp.issubdtype(dtype, jnp.complexfloating):
        x = x != 0 if dtype == np.bool_ else x.real
    own = jnp.result_type(x)
    if own != dtype and dtype == numpy_dtype("f8e8m0"):
        return _nearest_power_of_two(lax.convert_element_type(x, np.float32))
    if own != dtype and dtype == numpy_dtype("f8e4m3fn"):
        x = jnp.clip(lax.convert_element_type(x, np.float32), -448, 448)
    if jnp.issubdtype(own, jnp.floating) and jnp.issubdtype(dtype, jnp.unsignedinteger):
        wrapped = lax.convert_element_type(lax.convert_element_type(x, np.int64), dtype)
        return wrapped if dtype != np.uint64 else jnp.where(x < 0, wrapped, x.astype(dtype))
    return lax.convert_element_type(x, dtype)


def _divide(a: Any, b: Any, rounding_mode: str | None = None) -> Any:
    return lax.div(*jnp.broadcast_arrays(a, b))


def _power(a: Any, b: Any) -> Any:
    if not jnp.issubdtype(a.dtype, jnp.integer):
        return lax.pow(*jnp.broadcast_arrays(a, b))
    result, square = jnp.ones(jnp.broadcast_shapes(a.shape, b.shape), a.dtype), a
    for bit in range(8 * b.dtype.itemsize):
        result, square = jnp.where((b >> bit) & 1, result * square, result), square * square
    return jnp.where((b < 0) & (a != 1) & (a != -1), 0, result)


def _scatter(x: Any, dim: int, index: Any, src: Any, reduce: str = "", **_: Any) -> Any:
    how = {"": "set", "sum": "add", "prod": "multiply", "amax": "max", "amin": "min"}[reduce]
    how = {"add": "max", "multiply": "min"}.get(how, how) if x.dtype == np.bool_ else how
    return getattr((_wide(x) if reduce else x).at[index], how)(_wide(src) if reduce else src)


def _along(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, dim=None, keepdim=False, **_: function(
        _wide(x),
        axis=dim if isinstance(dim, int) else tuple(dim) if dim else None,
        keepdims=keepdim,
    )


def _running(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, dim, **_: function(
        _wide(x).astype(np.int64) if x.dtype == np.bool_ else _wide(x), axis=dim % x.ndim
    )


def _running_choice(function: Callable[..., Any]) -> Callable[..., Any]:
    def both(x: Any, dim: int) -> Any:
        values = _running(function)(x, dim).astype(x.dtype)
        places = lax.broadcasted_iota(np.int64, x.shape, dim % x.ndim)
        return values, lax.cummax(jnp.where((values == x) | (x != x), places, 0), dim % x.ndim)

    return both


def _argsort(x: Any, dim: int = -1, descending: bool = False, **_: Any) -> Any:
    return jnp.argsort(x, axis=dim, stable=True, descending=descending)


def _matmul(a: Any, b: Any) -> Any:
    return jnp.matmul(a, b, precision=lax.Precision.HIGHEST, preferred_element_type=_wide(a).dtype)


def _slice(x: Any, dim: int, start: int, end: int, step: int) -> Any:
    return lax.slice_in_dim(x, *slice(start, end).indices(x.shape[dim])[:2], step, dim)


def _broadcasting(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, b: function(*jnp.broadcast_arrays(a, b))


# Each takes ATen's first argument by place, and the others by name.
OPS: dict[str, Callable[..., Any]] = {
    **{name: getattr(lax, name) for name in _UNARY.split()},
    **{
        name: lambda x, name=name, **more: _broadcasting(getattr(lax, name))(x, *more.values())
        for name in _BINARY.split()
    },
    **{
        name: lambda x, other, own=own, **_: getattr(jnp, own)(x, other)
        for name, own in {
            "add": "add",
            "sub": "subtract",
            "mul": "multiply",
            "fmod": "fmod",
            "maximum": "maximum",
            "minimum": "minimum",
            "eq": "equal",
            "lt": "less",
            "le": "less_equal",
            "copysign": "copysign",
            "hypot": "hypot",
            "bitwise_left_shift": "left_shift",
            "bitwise_right_shift": "right_shift",
            **{
                f"{kind}_{x}": f"{kind}_{x}"
                for kind in ("logical", "bitwise")
                for x in ("and", "or", "xor")
            },
        }.items()
    },
    **{
        name: getattr(jnp, name)
        for name in ("isnan", "logical_not", "bitwise_not", "trunc", "log2", "log10")
    },
    "erfinv": lax.erf_inv,
    "abs": jnp.abs,
    "round": lambda x: lax.round(x, lax.RoundingMethod.TO_NEAREST_EVEN),
    "div": lambda x, other, **_: _divide(x, other),
    "pow": lambda x, exponent: _power(x, exponent),
    "where": lambda condition, **sides: jnp.where(condition, *sides.values()),
    "_to_copy": lambda x, **_: x,
    "permute": lambda x, dims: jnp.transpose(x, dims),
    "slice": _slice,
    "cat": lambda xs, dim: jnp.concatenate(xs, dim),
    "index_select": lambda x, dim, index: jnp.take(x, index, dim, mode="clip"),
    "scatter": _scatter,
    "scatter_reduce": _scatter,
    **{name: _along(getattr(jnp, name)) for name in ("sum", "prod", "amax", "amin", "argmax")},
    "cumsum": _running(lax.cumsum),
    "cumprod": _running(lax.cumprod),
    "cummax": _running_choice(lax.cummax),
    "cummin": _running_choice(lax.cummin),
    "argsort": _argsort,
    "matmul": lambda x, other: _matmul(x, other),
}
# These get the shape and the dtype of their result.
MAKERS: dict[str, Callable[..., Any]] = {
    "scalar_tensor": lambda x, shape, dtype: (
        x if isinstance(x, jax.Array) else np.array(x).astype(dtype)
    ),
    "arange": lambda _, shape, dtype: lax.iota(dtype, shape[0]),
    "full": lambda _, shape, dtype: jnp.zeros(shape, dtype),
    "reshape": lambda x, shape, _: x.reshape(shape),
    "expand": lambda x, shape, _: jnp.broadcast_to(x, shape),
}
BASIC_OPS = {*OPS, *MAKERS}


def _apply(node: Node, values: dict[Value, Any]) -> Sequence[Any]:
    def given(x: Any) -> Any:
        return [*map(given, x)] if isinstance(x, list) else values[x] if isinstance(x, Value) else x

    (_, first), *others = ((name, given(x)) for name, x in node.args.items())
    if node.op in MAKERS:
        result = node.results[0]
        return [MAKERS[node.op](first, tuple(map(int, result.shape)), numpy_dtype(result.dtype))]
    results = OPS[node.op](first, **dict(others))
    return results if isinstance(results, tuple) else [results]


def _compute(graph: Graph, *arguments: Any) -> list[Any]:
    given = iter(arguments)
    values = {x: jnp.asarray(x.data) if x.is_constant else next(given) for x in graph.inputs}
    for node in graph.nodes:
        try:
            with jax.named_scope(node.source):
                for value, x in zip(node.results, _apply(node, values)):
                    values[value] = _converted(x, numpy_dtype(value.dtype))
        except (TypeError, ValueError, NotImplementedError, OverflowError) as error:
            raise UnavailableError(
                f"JAX cannot write {node.op} for '{node.source}': {error}"
            ) from error
    return [values[x] for x in graph.outputs]


def _exported(graph: Graph) -> Function:
    values = [*graph.inputs, *(x for node in graph.nodes for x in node.results)]
    if lacking := {x.dtype for x in values}.difference(DTYPES.values()):
        raise UnavailableError(f"StableHLO has no type for {min(lacking)}")
    kinds = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in originals.arguments_of(graph)]
    with jax.enable_x64(True), jax.numpy_dtype_promotion("standard"):
        traced = jax.jit(functools.partial(_compute, graph), keep_unused=True).trace(*kinds)
        lowered = traced.lower(lowering_platforms=("cpu",)).compiler_ir()
    function = module.flattened(module.functions_in(module.generic_text(lowered)), "@main")
    for value, x in zip(function.body.arguments, (x for x in graph.inputs if not x.is_constant)):
        value.location = syntax.quoted(x.name)
    for op in function.body.ops:
        source = _source_in(op.location)
        for inner in op.walk():
            inner.location = syntax.quoted(f"{source}/") if source else ""
    return Function("main", function.body, [])


def _source_in(location: str) -> str:
    found = re.search(r'"jit\([^/"]*/([^/"]+)/', location)
    return found[1] if found else ""


def function_of(graph: Graph) -> Function:
    """Its own ops, if it came from StableHLO. An op's location starts with its node's name."""
    return originals.function_of(graph) if graph.language else _exported(graph)
