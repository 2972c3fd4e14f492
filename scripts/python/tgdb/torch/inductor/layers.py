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
from . import additions, custom_layers, switches
from .back_half import computes
from .hooks import PATTERN_ENTRIES, find, pattern_name
from .stages import Recorder

_BACK_HALF = ("lowering", "scheduling", "fusion", "buffers", "codegen")
_SWITCHED = {  # what a switch may replace
    "compile_fx": ("cudagraphify", "min_cut_rematerialization_partition"),
    "graph:GraphLowering": ("call_function",),
    "scheduler:Scheduler": ("can_fuse",),
    "codegen.wrapper:AllocateLine": ("should_reuse_buffer",),
    "codegen.wrapper:PythonWrapperCodegen": ("can_reuse",),
} | {f"pattern_matcher:{entry}": ("apply",) for entry in PATTERN_ENTRIES}


def _changing_passes(record: Recorder) -> list[str]:
    others = ("dynamo", "aot_autograd", "between_passes", *_BACK_HALF)
    changing = [change.name for change in record.changes if change.name not in others]
    return changing + record.failed_passes[-1:]


def _matched_patterns(record: Recorder) -> list[str]:
    rules = [change.rule for change in record.changes]
    names = [rule.removeprefix("pattern ") for rule in rules if rule.startswith("pattern ")]
    names += [pattern_name(entry) for entry in record.patterns[-1:] if record.failed_passes]
    return [name for name in names if _is_name(name)]


def _is_name(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.]+", text))


def _steps_of(stage: str) -> Callable[[Recorder], list[str]]:
    return lambda record: [change.rule for change in record.changes if change.name == stage]


def _lowered_ops(record: Recorder) -> list[str]:
    return [str(node.target) for node in record.lowered if computes(node.target)]


def _decomposed_ops(record: Recorder) -> list[str]:
    """The program's ops may stand for several overloads, or for others altogether."""
    table = importlib.import_module("torch._inductor.decomposition").decompositions
    text = record.changes[0].text if record.changes else ""
    called = {name.rstrip("_") for name in re.findall(r"= aten\.(\w+)", text)}
    return [str(op) for op in table if computes(op) and op._opname.strip("_") in called]


def _has_halves(record: Recorder) -> bool:
    return any(re.search(r": b?f16\[", change.text) for change in record.changes)


def _draws_numbers(record: Recorder) -> bool:
    targets = [node.target for node in record.lowered]
    return any(torch.Tag.nondeterministic_seeded in getattr(op, "tags", ()) for op in targets)


@dataclasses.dataclass
class _Row:
    name: str
    parent: str | None
    switch: Callable[[Sequence[str]], str]
    parts: Callable[[Recorder], list[str]] | None = None
    device: str | None = None
    bears_on: Callable[[Recorder], bool] = lambda _: True
    is_for_training: bool = False


LAYERS = [
    _Row("inductor", None, switches.with_backend('backend="aot_eager_decomp_partition"')),
    _Row(
        "CUDA graphs",
        "inductor",
        switches.without_cuda_graphs,
        device="cuda",
        bears_on=lambda record: record.uses_cuda_graphs,
    ),
    _Row("pattern", "inductor", switches.without_patterns, _matched_patterns),
    _Row("graph pass", "inductor", switches.without_passes, _changing_passes),
    _Row(
        "layout optimisation",
        "inductor",
        switches.configured("layout_optimization = False", "force_layout_optimization = False"),
        bears_on=lambda record: record.optimises_layout,
    ),
    _Row(
        "padding",
        "inductor",
        switches.configured("comprehensive_padding = False"),
        bears_on=lambda record: record.pads,
    ),
    _Row("vectorisation", "inductor", switches.configured("cpp.simdlen = 1"), device="cpu"),
    _Row(
        "precision casts",
        "inductor",
        switches.configured("emulate_precision_casts = True"),
        bears_on=_has_halves,
    ),
    _Row(
        "random numbers",
        "inductor",
        switches.configured("fallback_random = True"),
        bears_on=_draws_numbers,
    ),
    _Row("buffer reuse", "inductor", switches.without_reuses),
    _Row("fusion", "inductor", switches.without_fusions),
    _Row("lowering", "inductor", switches.falling_back, _lowered_ops),
    _Row("buffer reuse", "buffer reuse", switches.without_reuses, _steps_of("buffers")),
    _Row("fusion", "fusion", switches.without_fusions, _steps_of("fusion")),
    _Row("partitioner", "inductor", switches.without_recomputing, is_for_training=True),
    _Row("decompositions", None, switches.with_backend('backend="aot_eager"')),
    _Row("partitioner", "decompositions", switches.without_recomputing, is_for_training=True),
    _Row("decomposition", "decompositions", switches.without_decompositions, _decomposed_ops),
    _Row("aot_autograd", None, switches.with_backend('backend="eager"')),
    _Row("partitioner", "aot_autograd", switches.without_recomputing, is_for_training=True),
    _Row("cse", "partitioner", switches.without_cse, is_for_training=True),
    _Row("dynamo", None, switches.with_backend("disable=True")),
]


def layers_of(record: Recorder, device: str) -> list[Layer]:
    """Those that had something to do with this compile."""
    listed = list(custom_layers.layers_of(record))
    for layer in LAYERS:
        parts = list(dict.fromkeys(layer.parts(record))) if layer.parts else []
        if (parts or not layer.parts) and layer.device in (None, device) and layer.bears_on(record):
            is_idle = layer.is_for_training and not record.is_partitioned
            flags: Any = {"is_only_for_programs": is_idle, "is_local": layer.name == layer.parent}
            listed.append(Layer(layer.name, parts, layer.parent, **flags))
    return listed


def text_of(switch: Switch) -> str:
    if str(switch.layer).startswith(custom_layers.PREFIX):
        return custom_layers.text_of(switch)
    if not all(_is_name(part.replace(" ", "")) for part in switch):
        raise InputError(f"cannot switch off {switch}")
    layer = next(layer for layer in LAYERS if layer.name == switch.layer)
    return layer.switch(switch)


@contextlib.contextmanager
def switched_off(text: str) -> Iterator[None]:
    """Runs a switch, and takes it back at the end."""
    lowering, decomposition = (find(f"torch._inductor.{x}") for x in ("lowering", "decomposition"))
    with contextlib.ExitStack() as undo:
        undo.enter_context(settings.restored())
        undo.callback(setattr, torch, "compile", torch.compile)
        undo.callback(decomposition.fast_random_decomps.cache_clear)
        for table in (lowering.lowerings, additions.user_lowerings(), decomposition.decompositions):
            undo.callback(table.update, dict(table))
            undo.callback(table.clear)
        for path, names in _SWITCHED.items():
            for name in names:
                owner = find(f"torch._inductor.{path}")
                undo.callback(setattr, owner, name, getattr(owner, name))
        exec(text, {"torch": torch})
        yield
