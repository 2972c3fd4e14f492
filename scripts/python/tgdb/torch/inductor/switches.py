"""Python that switches a part of torch.compile off, given the names of those parts."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .hooks import PATTERN_ENTRIES

_NO_CACHE = "torch._inductor.config.fx_graph_cache = False"


def with_backend(keyword: str) -> Callable[[Sequence[str]], str]:
    return lambda _: (
        f"import functools\ntorch.compile = functools.partial(torch.compile, {keyword})"
    )


def configured(*lines: str) -> Callable[[Sequence[str]], str]:
    return lambda _: "\n".join(f"torch._inductor.config.{line}" for line in lines)


def without_passes(names: Sequence[str]) -> str:
    return f'torch._inductor.config.disabled_passes = "{",".join(names)}"'


def without_patterns(names: Sequence[str]) -> str:
    return f"""{_NO_CACHE}
from torch._inductor import pattern_matcher
for kind in {list(PATTERN_ENTRIES)}:
    def apply(entry, *args, original=getattr(pattern_matcher, kind).apply):
        handler = getattr(getattr(entry, "handler", None), "__name__", "unnamed")
        if (getattr(entry, "pattern_name", None) or handler) not in {list(names)}:
            original(entry, *args)
    getattr(pattern_matcher, kind).apply = apply"""


def falling_back(names: Sequence[str]) -> str:
    ops = ", ".join(f"torch.ops.{name}" for name in names)
    return f"""{_NO_CACHE}
from torch._inductor import lowering
for op in [{ops}]:
    lowering.lowerings[op] = lowering.fallback_handler(op, False)"""


def without_decompositions(names: Sequence[str]) -> str:
    return f"""{falling_back(names)}
    torch._inductor.decomposition.decompositions.pop(op, None)
torch._inductor.decomposition.fast_random_decomps.cache_clear()"""


def without_own_patterns(names: Sequence[str]) -> str:
    """They go by the name of the function that makes the replacement."""
    return f"""{_NO_CACHE}
import inspect
from torch._inductor import pattern_matcher
for kind in {list(PATTERN_ENTRIES)}:
    def apply(entry, *args, original=getattr(pattern_matcher, kind).apply):
        code = getattr(entry, "handler", None)
        code = code or inspect.getclosurevars(entry.extra_check).nonlocals["replace_fn"]
        if getattr(getattr(code, "func", code), "__name__", None) not in {list(names)}:
            original(entry, *args)
    getattr(pattern_matcher, kind).apply = apply"""


def without_cuda_graphs(_: Sequence[str]) -> str:
    """No setting would do, since a `mode` overrides them."""
    return """import torch._inductor.compile_fx
torch._inductor.compile_fx.cudagraphify = lambda model, *args, **keywords: model"""


def without_recomputing(_: Sequence[str]) -> str:
    """The backward pass then gets what autograd would have saved."""
    return f"""{_NO_CACHE}
import torch._inductor.compile_fx
from torch._functorch.partitioners import default_partition
torch._inductor.compile_fx.min_cut_rematerialization_partition = (
    lambda *args, compiler=None, **keywords: default_partition(*args, **keywords)
)"""


def without_cse(_: Sequence[str]) -> str:
    return f"{_NO_CACHE}\ntorch._functorch.config.cse = False"
