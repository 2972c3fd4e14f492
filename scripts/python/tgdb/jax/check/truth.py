"""A reference as a graph of what any right kernel may give; see torch/check/allowance.py."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import jax
import ml_dtypes
import numpy as np

from ...arrays import dtype_name
from ...errors import UnavailableError
from ...live.link import Header, link
from ...stablehlo import module, syntax
from ...stablehlo.read.function import Reader
from ...stablehlo.read.tensor import Tensor
from ...stablehlo.types import ELEMENTS, dense_array, dense_attribute
from ..observer import Lending, lend
from ..target import TF32_ERROR

_HALVES = re.compile(r"(?<=[<x])b?f16(?=>)")
_HALF_ROUNDINGS, _FULL_ROUNDINGS = 1.5, 8  # for each step
_EXACT = """constant abs negate maximum minimum clamp select sign floor ceil round_nearest_even
round_nearest_afz broadcast_in_dim reshape transpose reverse concatenate slice pad iota gather sort
dynamic_slice dynamic_update_slice top_k optimization_barrier while case if"""
_NEAR_ONE = "tanh logistic erf erfc exponential_minus_one log log_plus_one sine cosine"


def _step_error(dtype: Any) -> float:
    roundings = _HALF_ROUNDINGS if np.dtype(dtype).itemsize < 4 else _FULL_ROUNDINGS
    return float(roundings * float(ml_dtypes.finfo(dtype).eps) / 2)


def _is_float(x: Any) -> bool:
    return bool(jax.numpy.issubdtype(x.dtype, jax.numpy.floating))


def _widened(x: Any) -> Any:
    return x.astype(np.float32) if _is_float(x) and x.dtype.itemsize == 2 else x


def _in_full_precision(function: module.Function) -> module.Function:
    whole = syntax.Op("", [], [], regions=[function.body]).copied(
        {}, lambda x: _HALVES.sub("f32", x)
    )
    for op in whole.walk():
        if op.name == "stablehlo.bitcast_convert":
            raise UnavailableError("the reference reads the bits of a number")
        if _HALVES.search(op.attributes.get("value", "")):
            array = dense_array(op.attributes["value"])
            op.attributes["value"] = dense_attribute(array.astype(np.float32), "f32")
    return module.Function(function.name, whole.regions[0], [])


class _Allowing(Reader):
    """Each step that can round may round to the narrowest dtype of the inputs and the results."""

    def __init__(self, lending: Lending, working: Any) -> None:
        super().__init__(lending)
        self.working = working

    def spelt(self, op: syntax.Op, is_on_elements: bool) -> Sequence[Tensor]:
        kind, results = op.name.partition(".")[2], super().spelt(op, is_on_elements)
        if kind in _EXACT.split() or any(
            x.name.endswith(("maximum", "minimum")) for x in op.walk()
        ):
            return results
        full = np.promote_types(
            np.float32, self.working if self.working.itemsize > 2 else np.float32
        )
        absolute = _step_error(full) * (kind in _NEAR_ONE.split()) + 2.0**-24 * (
            self.working == np.float16
        )
        error = _step_error(self.working)
        return [
            x.map("tg.may_err", error, absolute) if x.element in ("f32", "f64") else x
            for x in results
        ]

    def add_original(self, op: syntax.Op) -> None:
        self.add(op, False)


def judged(reference: Callable[..., Any], inputs: Sequence[Any], results: Sequence[Any]) -> Header:
    """The JSON of `diff`, with the wrong `result` by its place, and `is_certain`."""
    floats = [x.dtype for x in [*inputs, *results] if _is_float(x) and x.dtype.itemsize > 1]
    working = max(floats or [np.dtype(np.float32)], key=lambda x: float(ml_dtypes.finfo(x).eps))
    lowered = jax.jit(reference, keep_unused=True).lower(*inputs).compiler_ir()
    function = _in_full_precision(
        module.flattened(module.functions_in(module.generic_text(lowered)), "@main")
    )
    lending = Lending()
    reader = _Allowing(lending, working)
    reader.read_call(function, [*map(_widened, inputs)])
    error, outputs = _step_error(working), []
    for value, result in zip(function.body.ops[-1].operands, results):
        x = reader.values[value]
        x = x.map("tg.may_err", error, 0.0, error) if x.element in ("f32", "f64") else x
        outputs.append(x.to(ELEMENTS[dtype_name(result.dtype)]).name)
    reader.builder.outputs = [*outputs]
    with link().scratch() as folder:
        (folder / "graph.tg").write_text(reader.builder.text(), errors="replace")
        header: Header = {
            "event": "trial",
            "graph": str(folder / "graph.tg"),
            "first_of_graph": len(results),
        }
        header |= {
            "tensors": [{"output": place} for place in range(len(results))],
            "flushes_subnormals": True,
        }
        header["product_error"] = 0 if jax.default_backend() == "cpu" else TF32_ERROR
        answer = link().tell(header, lend([*results, *lending.slots]))
    if "error" in answer:
        raise UnavailableError(answer["error"])
    return dict(answer["trial"])
