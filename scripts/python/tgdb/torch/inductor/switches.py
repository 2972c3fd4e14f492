"""Python that switches a part of torch.compile off, given the names of those parts."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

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


def lowering_named(node: str) -> str:
    return f"the lowering of {node}.fx"


def fusion_named(source: str, target: str) -> str:
    return f"the fusion of {source} into {target}"


def reuse_named(old: str, new: str) -> str:
    return f"the reuse of {old} for {new}"


def _names_in(rules: Sequence[str], spelling: Callable[..., str], count: int) -> list[Any]:
    """Of those rules that have this spelling."""
    pattern = spelling(*[r"(\w+)"] * count)
    return [found.groups() for rule in rules if (found := re.fullmatch(pattern, rule))]


def without_lowerings(rules: Sequence[str]) -> str:
    return f"""{_NO_CACHE}
from torch._inductor import graph, lowering
def call_function(self, op, args, keywords, original=graph.GraphLowering.call_function):
    if (self.current_node.name,) in {_names_in(rules, lowering_named, 1)}:
        return lowering.fallback_handler(op, False)(*args, **keywords)
    return original(self, op, args, keywords)
graph.GraphLowering.call_function = call_function"""


def without_fusions(rules: Sequence[str]) -> str:
    """No other order of fusions may bring the two buffers together either."""
    if not rules:
        return configured("max_fusion_size = 1", "epilogue_fusion = False")(rules)
    return f"""{_NO_CACHE}
from torch._inductor.scheduler import Scheduler
def can_fuse(self, a, b, *args, original=Scheduler.can_fuse, **keywords):
    buffers = {{*a.get_buffer_names(), *b.get_buffer_names()}}
    is_kept_apart = any(map(buffers.issuperset, {_names_in(rules, fusion_named, 2)}))
    return not is_kept_apart and original(self, a, b, *args, **keywords)
Scheduler.can_fuse = can_fuse"""


def without_reuses(rules: Sequence[str]) -> str:
    if not rules:
        return configured("allow_buffer_reuse = False", "inplace_buffers = False")(rules)
    return f"""{_NO_CACHE}
from torch._inductor.codegen.wrapper import AllocateLine, PythonWrapperCodegen
kept_apart = {_names_in(rules, reuse_named, 2)}
def should_reuse_buffer(self, freed, size, original=AllocateLine.should_reuse_buffer):
    pair = freed.node.get_name(), self.node.get_name()
    return pair not in kept_apart and original(self, freed, size)
def can_reuse(self, old, writer=None, original=PythonWrapperCodegen.can_reuse):
    pairs = [(old.get_name(), new) for new in (writer.get_buffer_names() if writer else ())]
    return not any(pair in kept_apart for pair in pairs) and original(self, old, writer)
AllocateLine.should_reuse_buffer, PythonWrapperCodegen.can_reuse = should_reuse_buffer, can_reuse"""


def without_steps(rules: Sequence[str]) -> str:
    """Any of the rules that name a lowering, a fusion or a reuse."""
    kinds = [
        (without_lowerings, _names_in(rules, lowering_named, 1)),
        (without_fusions, _names_in(rules, fusion_named, 2)),
        (without_reuses, _names_in(rules, reuse_named, 2)),
    ]
    return "\n".join(switch(rules) for switch, names in kinds if names)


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
