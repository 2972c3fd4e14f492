"""One pass through one graph as a message for tgdb, which core/io/program.c reads."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ...live import sources
from ...live.link import Header
from .. import backends, settings
from ..tensors import as_tensor, storage_key
from .launches import Buffer
from .matching import Matcher
from .truth import Truth, Written


@dataclasses.dataclass
class Results:
    """What the compiled code gave."""

    outputs: list[Buffer | None]
    changed: Sequence[Buffer | None] | None = None  # by input; None if they were not looked at
    owners: list[int] | None = None  # by output: input k is k, and output k is -1 - k


def as_result(value: Any, buffers: Sequence[Buffer]) -> Buffer | None:
    """A copy, with the kernel that last wrote its memory."""
    if value is None:
        return None
    tensor = as_tensor(value).detach()
    memory = storage_key(tensor)
    kernel = next((x.kernel for x in reversed(buffers) if memory and x.memory == memory), "")
    return Buffer(kernel, tensor.clone())


def product_error(truth: Truth) -> float:
    """cuDNN's convolutions use TF32 by default."""
    nodes = list(truth.module.graph.nodes)
    on_gpu = any(getattr(node.meta.get("val"), "is_cuda", False) for node in nodes)
    switches = [f"{'cuda' if on_gpu else 'mkldnn'}.matmul.fp32_precision"]
    if any("convolution" in str(node.target) for node in nodes):
        switches.append(f"{'cudnn' if on_gpu else 'mkldnn'}.conv.fp32_precision")
    return settings.product_error(map(backends.read, switches))


def _users_lines(written: Written) -> dict[str, str]:
    """By value, where the innermost frame of its node is in a library: the user's own line."""
    lines = {}
    for node in written.writer.results:
        frames = re.findall(r'File "([^"]+)", line (\d+)', node.meta.get("stack_trace") or "")
        own = [frame for frame in frames if sources.is_users_file(frame[0])]
        if own and (name := written.name_of((node, 0))):
            lines[name] = sources.spelt(*own[-1])
    return lines


def record(
    truth: Truth, buffers: list[Buffer], results: Results, folder: Path, written: Written | None
) -> tuple[Header, list[torch.Tensor]]:
    """`written` is the graph as it was saved before the call, if that still holds."""
    changed = list(results.changed or [])
    pairing = Matcher(truth, buffers, [*results.outputs, *changed]).pair()
    if truth.given or not written:
        written = truth.write(folder, pairing.tensors())
    inputs = written.input_names()
    shown: list[tuple[Header, torch.Tensor]] = []
    for number, output in enumerate(results.outputs):
        label: Header = {"output": number}
        if results.owners:
            owner = results.owners[number]
            label["owner"] = inputs[owner] if owner >= 0 else owner
        shown += [(label, output.tensor)] if output else []
    for place, buffer in (pairing.guessed | pairing.sure).items():
        if buffer.is_shown and (name := written.name_of(place)):
            label = {"value": name, "kernel": buffer.kernel or None}
            label |= {"is_guessed": place not in pairing.sure, "has_passed": buffer.has_passed}
            shown.append((label, buffer.tensor.reshape(pairing.shapes[place])))
    header: Header = {"event": "recording", "graph": str(written.path)}
    header |= {"lines": _users_lines(written), "is_near_eager": pairing.is_near_eager}
    header |= {"tensors": [label for label, _ in shown], "product_error": product_error(truth)}
    finals = {name: x.tensor for name, x in zip(inputs, changed) if x and name}
    header |= {"changed": None if results.changed is None else [*finals], "shows_all_stored": True}
    return header, [*(tensor for _, tensor in shown), *finals.values()]
