"""A run of the program as a trial of bisection, with a layer of the compiler switched off."""

from __future__ import annotations

import functools
import importlib
from typing import Any

import torch

from ...live.link import settings

# Each does less than the one before. A switch replaces the program's own only by a later one.
_BACKENDS = ("inductor", "aot_eager_decomp_partition", "aot_eager", "eager")


def install() -> None:
    """The switch acts at the first torch.compile, after the program has set its own passes.

    Cached code would not feel it, and what a trial compiles must not get into the user's caches.
    """
    original = torch.compile

    @functools.cache
    def switched() -> Any:
        importlib.import_module("torch._inductor.config").fx_graph_cache = False  # type: ignore[attr-defined]
        importlib.import_module("torch._functorch.config").enable_autograd_cache = False  # type: ignore[attr-defined]
        torch.compile = original
        exec(settings().switch or "", {"torch": torch})
        chosen, torch.compile = torch.compile, compile_switched
        return chosen

    def compile_switched(model: Any = None, **keywords: Any) -> Any:
        if model is None:
            return functools.partial(compile_switched, **keywords)
        own, chosen = keywords.get("backend"), getattr(switched(), "keywords", {}).get("backend")
        if own in _BACKENDS and chosen in _BACKENDS[_BACKENDS.index(own) :]:
            del keywords["backend"]
        return switched()(model, **keywords)

    torch.compile = compile_switched
