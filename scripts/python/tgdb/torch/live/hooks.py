"""Where tgdb steps into PyTorch. All these names are private to it.

The wrappers go in as each module is imported, and import the rest of tgdb when they first run. A
name that a release lacks is reported as unchecked, since calls would then go unseen.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Sequence
from typing import Any

from ...live.link import settings
from ...live.startup import after_import, wrap

# The module, the attribute in it, and the function here that takes the original and its arguments.
_WRAPPED = (
    ("_dynamo.eval_frame", "_TorchDynamoContext.__call__", "functions.observed_function"),
    ("_dynamo.output_graph", "OutputGraph.call_user_compiler", "graphs.dynamo_backend"),
    ("_inductor.compile_fx", "compile_fx", "graphs.direct_compile"),
    ("_inductor.compile_fx", "cudagraphify", "launches.observed_cuda_graph"),
    ("_inductor.output_code", "CompiledFxGraph.__call__", "launches.traced_call"),
    ("_inductor.pattern_matcher", "register_replacement", "graphs.noted_replacement"),
    ("_inductor.runtime.triton_heuristics", "CachingAutotuner.run", "foreign.calls.triton_launch"),
    ("_inductor.compile_fx", "compile_fx_aot", "native.packages.packaging"),
    ("export.pt2_archive._package", "AOTICompiledModel.__init__", "native.packages.loaded"),
)


def _is_disabling(args: Sequence[Any]) -> bool:
    """PyTorch does that while it is still being imported."""
    return bool(args) and type(args[0]).__name__ == "DisableContext"


def _switch_off(_: Any) -> None:
    importlib.import_module(f"{__package__}.switch").install()


def _record(_: Any) -> None:
    importlib.import_module("tgdb.torch.record.eager").install()


def install() -> None:
    if settings().recording:
        after_import("torch", _record)
    if settings().switch:
        after_import("torch", _switch_off)
    for module, attribute, handler in _WRAPPED:
        own = f"{__package__}.{handler}"
        hook = functools.partial(wrap, "PyTorch", attribute, own, skips=_is_disabling)
        after_import(f"torch.{module}", hook)
