"""The buffers that Inductor's kernels really wrote, and the values of tgdb's graph in them.

The generated Python is traced line by line as it runs, so no kernel and no buffer changes. A buffer
is copied right after the first call that names it; one that is written again, after each.
"""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from .code import BUFFER, CALL, Launch, kernel_called_in
from .hooks import Observer
from .provenance import Wanted, held_by

_UNPACKING = re.compile(r"\s*(\w*buf\d+) = \w*buf\d+(\[\d+\])*\s*$")
_PRODUCTS = ("mm", "bmm", "convolution")


def seconds_when_idle() -> float:
    """The clock, once a GPU has finished its work."""
    if torch.cuda.is_initialized() and not torch.cuda.is_current_stream_capturing():
        torch.cuda.synchronize()
    return time.perf_counter()


def generated_text(observer: Observer) -> str:
    path = getattr(observer.module, "__file__", None)
    return Path(path).read_text() if path else ""


def unboxed(result: Any) -> Any:
    while type(result).__name__ in ("TensorBox", "StorageBox"):
        result = result.data
    return result


def _is_a(node: Any, kind: str) -> bool:
    return any(base.__name__ == kind for base in type(node).__mro__)


def _is_row_major(buffer: Any) -> bool:
    layout, expected = buffer.layout, 1
    for size, stride in reversed(
        list(zip(getattr(layout, "size", []), getattr(layout, "stride", [])))
    ):
        if size != 1 and stride != expected:
            return False
        expected *= size
    return bool(getattr(layout, "offset", None) == 0)


@dataclasses.dataclass
class Captured:
    kernel: str
    tensor: torch.Tensor


class Tracer:
    def __init__(self, observer: Observer, wanted: set[str]) -> None:
        self.file = getattr(observer.module, "__file__", None)
        self.lines = generated_text(observer).split("\n")
        self.wanted = wanted
        self.rewritten = set(getattr(observer.lowering, "mutated_buffers", ()))
        self.calls: list[dict[str, Captured]] = []  # what each call of a function has written
        self.kernel = ""
        self.launches: list[Launch] = []
        self.before_launch: Callable[[Launch, Any], None] = lambda launch, frame: None

    def _after_line(self, line: str, variables: Any, captured: dict[str, Captured]) -> None:
        call, unpacking = CALL.match(line), _UNPACKING.match(line)
        self.kernel = call[1] if call else self.kernel
        for name in BUFFER.findall(line) if call else [unpacking[1]] if unpacking else []:
            value, known = variables.get(name), captured.get(name)
            if name not in self.wanted or not isinstance(value, torch.Tensor):
                continue
            if not known or (name in self.rewritten and not torch.equal(known.tensor, value)):
                captured[name] = Captured(self.kernel, value.clone())

    def _enter(self, frame: Any, *_: Any) -> Any:
        if frame.f_code.co_filename != self.file:
            return None
        last, captured = "", dict[str, Captured]()
        self.calls.append(captured)

        def step(frame: Any, event: str, _: Any) -> Any:
            nonlocal last
            if kernel_called_in(last):
                self.launches[-1].seconds += seconds_when_idle()
            with contextlib.suppress(Exception):
                self._after_line(last, frame.f_locals, captured)
            last = self.lines[frame.f_lineno - 1] if event == "line" else ""
            if kernel := kernel_called_in(last):
                self.launches.append(launch := Launch(kernel, last.strip(), frame.f_globals))
                self.before_launch(launch, frame)
                launch.seconds = -seconds_when_idle()
            return step

        return step

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        before = sys.gettrace()
        sys.settrace(self._enter)
        try:
            yield
        finally:
            sys.settrace(before)


def buffers_of_values(observer: Observer) -> dict[str, list[Wanted]]:
    """Of a buffer that is written again, only the last value in it can be had."""
    rewritten = set(getattr(observer.lowering, "mutated_buffers", ()))
    found: dict[str, list[Wanted]] = {}
    for node, result in observer.lowered.items():
        buffer = unboxed(result)
        if _is_a(buffer, "ReinterpretView") and _is_row_major(buffer):
            buffer = unboxed(buffer.data)
            buffer = buffer if _is_row_major(buffer) else None
        if held_by(node) and _is_a(buffer, "Buffer"):
            name = buffer.get_name()
            found[name] = ([] if name in rewritten else found.get(name, [])) + held_by(node)
    return found


def values_in(tracer: Tracer, buffers: dict[str, list[Wanted]]) -> dict[str, Captured]:
    """A value of a region has a star in its name, for the number of the run."""
    values = {}
    runs: collections.Counter[str] = collections.Counter()
    for written in tracer.calls:
        for name, captured in written.items():
            for wanted in buffers[name]:
                runs[wanted.name] += 1
                if captured.tensor.numel() != torch.Size(wanted.shape).numel():
                    continue
                tensor = captured.tensor.reshape(wanted.shape)
                if wanted.fits(tensor):
                    own = wanted.name.replace("*", str(runs[wanted.name]))
                    values[own] = Captured(captured.kernel, tensor)
    return values


def nearly_stored(observer: Observer) -> list[str]:
    """The values whose product is a library call, and which some later kernel finishes."""
    owners = [
        observer.origins.owner(node)
        for node, result in observer.lowered.items()
        if getattr(node.target, "_opname", "") in _PRODUCTS and not held_by(node)
        if _is_a(unboxed(result), "ExternKernel")
    ]
    return [
        wanted.name for own in owners if own is not None for wanted in observer.origins.results[own]
    ]
