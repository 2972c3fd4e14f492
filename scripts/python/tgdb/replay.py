"""Does a script go wrong under the real Inductor? Asked when its imported graphs do not."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch._inductor

from .script import Script, compiling_with, describe_failure
from .tensors import leaves, snapshot

# Far above rounding, since this only decides whether to warn. Halves get more.
_TOLERANCE, _HALF_TOLERANCE = 1e-2, 0.25


def _differs(got: Any, expected: Any) -> bool:
    if not isinstance(expected, torch.Tensor):
        return bool(got != expected and expected == expected)
    if got.dtype != expected.dtype or got.shape != expected.shape:
        return True
    if not (expected.is_floating_point() or expected.is_complex()) or expected.numel() == 0:
        return not torch.equal(got, expected)
    tolerance = _HALF_TOLERANCE if expected.element_size() == 2 else _TOLERANCE
    scale = float(expected.detach().abs().nan_to_num(0, 0, 0).max())
    return not torch.allclose(got, expected, rtol=tolerance, atol=tolerance * scale, equal_nan=True)


class _Comparer:
    def __init__(self) -> None:
        self.complaint: str | None = None

    def backend_for(self, keywords: Mapping[str, Any]) -> Callable[..., Any]:
        options = dict(torch._inductor.list_mode_options(keywords.get("mode") or "default"))
        options |= keywords.get("options") or {}

        def backend(module: Any, example_inputs: Sequence[Any]) -> Callable[..., Any]:
            eager = torch.fx.GraphModule(module, module.graph).forward
            compiled = torch._inductor.compile(module, list(example_inputs), options)
            return lambda *inputs: self._compare(eager, compiled, inputs)

        return backend

    def _compare(self, eager: Any, compiled: Any, inputs: Sequence[Any]) -> Any:
        copies, before = snapshot(inputs), torch.get_rng_state()
        with torch.no_grad():
            expected = eager(*copies)
        is_random = not torch.equal(before, torch.get_rng_state())
        got = compiled(*inputs)
        pairs = zip(leaves([got, inputs]), leaves([expected, copies]))
        if not is_random and any(_differs(*pair) for pair in pairs):
            self.complaint = "gets other results from Inductor than from eager"
        return got


def replay(script: Script, ran_to_its_end: bool) -> str | None:
    """Says how it goes wrong, if it does. Call it inside leaving_no_trace."""
    comparer = _Comparer()
    with compiling_with(comparer.backend_for):
        failure = script.run()
    return comparer.complaint or (describe_failure(failure) if failure and ran_to_its_end else None)
