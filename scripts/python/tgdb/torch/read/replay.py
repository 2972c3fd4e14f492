"""Does a script go wrong under the real Inductor? Asked when its imported graphs do not."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch._inductor

from ..tensors import leaves, snapshot
from .capture import with_state_as_inputs
from .script import Script, compiling_with, describe_failure

# Far above rounding, since this only decides whether to warn. Halves get more.
_TOLERANCE, _HALF_TOLERANCE = 1e-2, 0.25


def _largest(values: torch.Tensor) -> float:
    return float(values.detach().abs().nan_to_num(0, 0, 0).max())


def _rounding_of(inputs: Sequence[Any]) -> float:
    """What is left where terms cancel: an ulp of the largest input, or of 1 if that is less."""
    tensors = [x for x in inputs if isinstance(x, torch.Tensor) and x.is_floating_point()]
    ulps = [torch.finfo(x.dtype).eps * min(1, _largest(x)) for x in tensors if x.numel()]
    return float(max(ulps, default=0))


def _differs(got: Any, expected: Any, rounding: float) -> bool:
    if not isinstance(expected, torch.Tensor):
        return bool(got != expected and expected == expected)
    if got.dtype != expected.dtype or got.shape != expected.shape:
        return True
    if not (expected.is_floating_point() or expected.is_complex()) or expected.numel() == 0:
        return not torch.equal(got, expected)
    tolerance = _HALF_TOLERANCE if expected.element_size() == 2 else _TOLERANCE
    allowed = tolerance * _largest(expected) + rounding
    return not torch.allclose(got, expected, rtol=tolerance, atol=allowed, equal_nan=True)


def _eager_results(eager: Any, copies: list[Any]) -> list[Any] | None:
    """The outputs and then the inputs; None if it draws random numbers, or needs autograd."""
    before = torch.get_rng_state()
    try:
        with torch.no_grad():
            results = leaves([eager(*copies), copies])
    except RuntimeError:
        return None
    return results if torch.equal(before, torch.get_rng_state()) else None


class _Comparer:
    def __init__(self) -> None:
        self.complaint: str | None = None

    def backend_for(self, keywords: Mapping[str, Any]) -> Callable[..., Any]:
        options = dict(torch._inductor.list_mode_options(keywords.get("mode") or "default"))
        options |= keywords.get("options") or {}

        def backend(module: Any, example_inputs: Sequence[Any]) -> Callable[..., Any]:
            stateless, state = with_state_as_inputs(module)
            eager = torch.fx.GraphModule(stateless, stateless.graph).forward
            compiled = torch._inductor.compile(module, list(example_inputs), options)
            return lambda *inputs: self._compare(eager, compiled, inputs, state)

        return backend

    def _compare(self, eager: Any, compiled: Any, inputs: Sequence[Any], state: list[Any]) -> Any:
        expected = _eager_results(eager, snapshot([*inputs, *state]))
        rounding = _rounding_of(inputs)
        got = compiled(*inputs)
        results = leaves([got, inputs, state])
        if expected and any(_differs(*pair, rounding) for pair in zip(results, expected)):
            self.complaint = "gets other results from Inductor than from eager"
        return got


def replay(script: Script, ran_to_its_end: bool) -> str | None:
    """Says how it goes wrong, if it does. Call it inside leaving_no_trace."""
    comparer = _Comparer()
    with compiling_with(comparer.backend_for):
        failure = script.run()
    return comparer.complaint or (describe_failure(failure) if failure and ran_to_its_end else None)
