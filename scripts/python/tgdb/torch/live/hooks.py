"""Where tgdb steps into PyTorch. All these names are private to it.

The wrappers go in as each module is imported, and import the rest of tgdb when they first run. A
name that a release lacks is reported as unchecked, since calls would then go unseen.
"""

from __future__ import annotations

import functools
import importlib
from typing import Any

from ...live.link import settings
from ...live.startup import after_import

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


def _tell_unseen(why: str) -> None:
    importlib.import_module("tgdb.live.link").link().tell_unchecked("the compiled calls", why)


def _wrap(attribute: str, handler: str, module: Any) -> None:
    *path, name = attribute.split(".")
    try:
        owner = functools.reduce(getattr, path, module)
        original = getattr(owner, name)
    except AttributeError:
        _tell_unseen(f"this PyTorch has no {attribute} to watch")
        return
    home, function = handler.rsplit(".", 1)

    @functools.wraps(original)
    def wrapper(*args: Any, **keywords: Any) -> Any:
        is_disabling = type(args[0]).__name__ == "DisableContext" if args else False
        if is_disabling:  # PyTorch does that while it is still being imported
            return original(*args, **keywords)
        try:
            handle = getattr(importlib.import_module(f"{__package__}.{home}"), function)
        except (ImportError, AttributeError) as error:
            _tell_unseen(f"tgdb does not work with this PyTorch: {error}")
            return original(*args, **keywords)
        return handle(original, *args, **keywords)

    setattr(owner, name, wrapper)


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
        after_import(f"torch.{module}", functools.partial(_wrap, attribute, handler))
