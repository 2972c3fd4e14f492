"""The layers of torch.compile that can be switched off, for bisection.

A switch is Python that a user could put at the top of a script. A trial executes that very text, so
what is offered as a cure has been tried. Only names found here are ever put into it.
"""

from __future__ import annotations

import contextlib
import dataclasses
import importlib
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from ...errors import InputError
from ...target import Layer, Switch
from .. import settings
from .hooks import PATTERN_ENTRIES
from .stages import Recorder

_NO_CACHE = "torch._inductor.config.fx_graph_cache = False"


def _with_backend(keyword: str) -> Callable[[Sequence[str]], str]:
    return lambda _: (
        f"import functools\ntorch.compile = functools.partial(torch.compile, {keyword})"
    )


def _configured(*lines: str) -> Callable[[Sequence[str]], str]:
    return lambda _: "\n".join(f"torch._inductor.config.{line}" for line in lines)


def _without_passes(names: Sequence[str]) -> str:
    return f'torch._inductor.config.disabled_passes = "{",".join(names)}"'


def _without_patterns(names: Sequence[str]) -> str:
    return f"""{_NO_CACHE}
from torch._inductor import pattern_matcher
for kind in {list(PATTERN_ENTRIES)}:
    def apply(entry, *args, original=getattr(pattern_matcher, kind).apply):
        handler = getattr(getattr(entry, "handler", None), "__name__", "unnamed")
        if (getattr(entry, "pattern_name", None) or handler) not in {list(names)}:
            original(entry, *args)
    getattr(pattern_matcher, kind).apply = apply"""


def _falling_back(names: Sequence[str]) -> str:
    ops = ", ".join(f"torch.ops.{name}" for name in names)
    return f"""{_NO_CACHE}
from torch._inductor import lowering
for op in [{ops}]:
    lowering.lowerings[op] = lowering.fallback_handler(op, False)"""


def _without_decompositions(names: Sequence[str]) -> str:
    return f"""{_falling_back(names)}
    torch._inductor.decomposition.decompositions.pop(op, None)
torch._inductor.decomposition.fast_random_decomps.cache_clear()"""


def _changing_passes(record: Recorder) -> list[str]:
    unnamed = ("dynamo", "aot_autograd", "between_passes")
    return [change.name for change in record.changes if change.name not in unnamed]


def _matched_patterns(record: Recorder) -> list[str]:
    rules = [change.rule for change in record.changes]
    return [rule.removeprefix("pattern ") for rule in rules if rule.startswith("pattern ")]


def _computes(op: Any) -> bool:
    is_op = isinstance(op, torch._ops.OpOverload)
    return is_op and not op.is_view and not op._schema.is_mutable and "reshape" not in op.name()


def _lowered_ops(record: Recorder) -> list[str]:
    return [str(node.target) for node in record.lowered if _computes(node.target)]


def _decomposed_ops(record: Recorder) -> list[str]:
    """The program's ops may stand for several overloads, or for others altogether."""
    table = importlib.import_module("torch._inductor.decomposition").decompositions
    text = record.changes[0].text if record.changes else ""
    called = {name.rstrip("_") for name in re.findall(r"= aten\.(\w+)", text)}
    return [str(op) for op in table if _computes(op) and op._opname.strip("_") in called]


@dataclasses.dataclass
class _Row:
    name: str
    parent: str | None
    switch: Callable[[Sequence[str]], str]
    parts: Callable[[Recorder], list[str]] | None = None
    device: str | None = None


LAYERS = [
    _Row("inductor", None, _with_backend('backend="aot_eager_decomp_partition"')),
    _Row("graph pass", "inductor", _without_passes, _changing_passes),
    _Row("pattern", "graph pass", _without_patterns, _matched_patterns),
    _Row("vectorisation", "inductor", _configured("cpp.simdlen = 1"), device="cpu"),
    _Row(
        "buffer reuse",
        "inductor",
        _configured("allow_buffer_reuse = False", "inplace_buffers = False"),
    ),
    _Row("fusion", "inductor", _configured("max_fusion_size = 1", "epilogue_fusion = False")),
    _Row("lowering", "inductor", _falling_back, _lowered_ops),
    _Row("decompositions", None, _with_backend('backend="aot_eager"')),
    _Row("decomposition", "decompositions", _without_decompositions, _decomposed_ops),
    _Row("aot_autograd", None, _with_backend('backend="eager"')),
    _Row("dynamo", None, _with_backend("disable=True")),
]


def layers_of(record: Recorder, device: str) -> list[Layer]:
    """Those that had something to do with this compile."""
    listed = []
    for layer in LAYERS:
        parts = list(dict.fromkeys(layer.parts(record))) if layer.parts else []
        if (parts or not layer.parts) and layer.device in (None, device):
            listed.append(Layer(layer.name, parts, layer.parent))
    return listed


def text_of(switch: Switch) -> str:
    if not all(re.fullmatch(r"[\w.]+", part) for part in switch):
        raise InputError(f"cannot switch off {switch}")
    layer = next(layer for layer in LAYERS if layer.name == switch.layer)
    return layer.switch(switch)


@contextlib.contextmanager
def switched_off(switch: Switch) -> Iterator[None]:
    lowering, decomposition, matcher = (
        importlib.import_module(f"torch._inductor.{name}")
        for name in ("lowering", "decomposition", "pattern_matcher")
    )
    with contextlib.ExitStack() as undo:
        undo.enter_context(settings.restored())
        undo.callback(setattr, torch, "compile", torch.compile)
        undo.callback(decomposition.fast_random_decomps.cache_clear)
        for table in (lowering.lowerings, decomposition.decompositions):
            undo.callback(table.update, dict(table))
            undo.callback(table.clear)
        for entry in (getattr(matcher, kind) for kind in PATTERN_ENTRIES):
            undo.callback(setattr, entry, "apply", entry.apply)
        exec(text_of(switch), {"torch": torch})
        yield
