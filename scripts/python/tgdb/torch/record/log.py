"""The file of one process's values, and which of them each tensor's memory holds."""

from __future__ import annotations

import atexit
import dataclasses
import functools
import itertools
import json
import math
import multiprocessing.util
import os
import struct
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ...live.link import settings
from ..tensors import DTYPES
from . import summaries
from .places import Line, Steps, name_parameters

_HEAD, _VALUE, _PART = struct.Struct("<cI"), struct.Struct("<IBIddI"), struct.Struct("<I")
_MOST_HELD = 0.25  # seconds, for the values of a GPU, which a kill would lose


@dataclasses.dataclass(slots=True)
class Mark:
    """On a storage. It lasts as long as that, whatever becomes of its tensors."""

    value: int | None = None  # the last one that was written to it; None if that was not seen
    layer: str = ""
    has_holes: bool = False  # parts of it may never have been written
    process: int = 0


@dataclasses.dataclass(slots=True)
class Operands:
    values: list[int]
    shapes: tuple[Any, ...]
    layer: str = ""
    layout: int = 0  # a hash of which elements they are
    scalars: float = 0  # a weighted sum of the op's numbers
    reads_parameter: bool = False
    is_partial: bool = False  # the op writes into a part of a larger tensor

    def of_each(self, place: int, count: int, layer: str) -> Operands:
        """Those of one result of a `_foreach_` op. Its lists come first, and are equally long."""
        listed = len(self.values) // count * count
        values = self.values[place:listed:count] + self.values[listed:]
        shapes = self.shapes[place:listed:count] + self.shapes[listed:]
        return dataclasses.replace(self, values=values, shapes=shapes, layer=layer)


@dataclasses.dataclass(slots=True, eq=False)
class Place:
    """An op on a line, with the types of its operands and of one result."""

    number: int
    line: Line
    layer: str


def _own_name() -> str:
    process = multiprocessing.current_process().name
    return os.environ.get("RANK") or ("main" if process == "MainProcess" else process)


def _create(name: str) -> int:
    """A later process with the same name gets a number."""
    for count in itertools.count(1):
        path = Path(settings().recording or "", f"{name}{f'.{count}' * (count > 1)}.values")
        try:
            return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o666)
        except FileExistsError:
            continue
    raise AssertionError


def is_plain(tensor: torch.Tensor) -> bool:
    is_dense = tensor.layout is torch.strided and not tensor.is_nested and not tensor.is_meta
    return is_dense and tensor.dtype in DTYPES and not tensor._is_zerotensor()


def is_whole(tensor: torch.Tensor) -> bool:
    return bool(tensor.nbytes == tensor.untyped_storage().nbytes())


class Log:
    def __init__(self) -> None:
        self.file = _create(_own_name().replace(os.sep, "-"))
        self.process, self.count = os.getpid(), 0
        self.places: dict[Any, Place] = {}
        self.steps = Steps(functools.partial(self._write_json, b"S"))
        self.host = summaries.Host()
        self.stages: dict[Any, summaries.Stage] = {}
        self.held: list[Any] = []  # bytes, behind a summary that is not yet whole
        self.held_since = 0.0
        self.batch = 1
        self.told: set[tuple[str, str]] = set()
        atexit.register(self.flush)
        multiprocessing.util.Finalize(self, self.flush, exitpriority=0)

    def _write(self, kind: bytes, parts: list[Any]) -> None:
        parts.insert(0, _HEAD.pack(kind, sum(map(len, parts))))
        if self.held_since:
            self.held += parts
        else:
            os.write(self.file, b"".join(parts))

    def _write_json(self, kind: bytes, fields: dict[str, Any]) -> None:
        self._write(kind, [json.dumps(fields, ensure_ascii=False).encode(errors="replace")])

    def flush(self) -> None:
        if not self.held_since or self.process != os.getpid():
            return
        with torch._C._DisableTorchDispatch(), torch._C._DisableAutocast(), torch.no_grad():
            for stage in self.stages.values():
                stage.finish()
        os.write(self.file, b"".join(self.held))
        self.held, self.held_since = [], 0.0

    def leave_out(self, what: str, why: str) -> None:
        if (what, why) not in self.told:
            self.told.add((what, why))
            self._write_json(b"U", {"what": what, "why": why})

    def note_wrong(self, value: int, fields: dict[str, Any]) -> None:
        self._write_json(b"W", fields | {"value": value})
        self.flush()

    def _summary(self, tensor: torch.Tensor) -> Any:
        numbers = summaries.numbers_of(tensor)
        if numbers.is_cpu:
            return self.host.add(numbers)
        if not self.held_since:
            self._write(b"H", [])
            self.held_since = time.monotonic()
        if (kind := (numbers.device, numbers.dtype)) not in self.stages:
            self.stages[kind] = summaries.Stage(numbers)
        return self.stages[kind].add(numbers)

    def _shares(self, tensor: torch.Tensor) -> Sequence[int]:
        """For each k, the first 1/k of its rows may be all that a run with a smaller batch has.
        Rows that are a multiple of the last batch are taken for that batch, flattened."""
        if self.steps.has_trained or not tensor.dim() or type(tensor) is not torch.Tensor:
            return (1,)
        rows = tensor.shape[0]
        if self.batch == 1 or rows % self.batch:
            self.batch = max(rows, 1) if tensor.dim() > 1 else self.batch
        batch = math.gcd(rows, self.batch)
        return sorted({1, batch, *(k for k in (2, 4, 8, 16, 32) if batch % k == 0)})

    def place(self, op: str, kind: str, line: Line, operands: Operands, like: Any) -> Place:
        """`like` is the result, or has its dtype and shape."""
        key = (op, line, operands.layer, operands.shapes, like.dtype, like.shape)
        if place := self.places.get(key):
            return place
        place = self.places[key] = Place(len(self.places), line, operands.layer)
        fields = {"op": op, "kind": kind, "layer": operands.layer, "operands": operands.shapes}
        types = {"dtype": DTYPES.get(like.dtype, ""), "shape": like.shape}
        self._write_json(b"P", fields | types | line.as_json())
        return place

    def add(
        self, place: Place, operands: Operands, tensor: Any, rounding: float | None = None
    ) -> int:
        """`tensor` is None for a value that was never stored. `rounding` is its relative error, if
        it has been judged right."""
        self.steps.pass_by(place, place.line, operands.reads_parameter)
        values = operands.values
        about = (operands.layout & 0xFFFFFFFF, operands.scalars, rounding or 0, len(values))
        parts = [
            _VALUE.pack(place.number, (rounding is not None) | operands.is_partial << 1, *about),
            struct.pack(f"<{len(values)}I", *values),
        ]
        for k in self._shares(tensor) if tensor is not None else ():
            part = tensor if k == 1 else tensor[: len(tensor) // k]
            parts += (_PART.pack(k), self._summary(part))
        self._write(b"V", parts)
        self.count += 1
        if self.held_since and time.monotonic() - self.held_since > _MOST_HELD:
            self.flush()
        return self.count - 1

    def mark(self, tensor: torch.Tensor, value: int | None, layer: str = "") -> Mark:
        mark = vars(tensor.untyped_storage())["tgdb_mark"] = Mark(value, layer, False, self.process)
        return mark

    def mark_of(self, tensor: torch.Tensor) -> Mark | None:
        mark: Mark | None = getattr(tensor.untyped_storage(), "tgdb_mark", None)
        return mark if mark and mark.process == self.process else None

    def declare(self, tensor: torch.Tensor, line: Line, may_be_input: bool = True) -> Mark:
        """Gives its mark. If no op that was seen has computed it, it is logged now."""
        mark = self.mark_of(tensor)
        if mark and mark.value is not None:
            return mark
        kind = "input" if may_be_input and not mark else "unseen"
        operands = Operands([], (), mark.layer if mark else "")
        value = self.add(self.place(kind, kind, line, operands, tensor), operands, tensor)
        # Of a larger storage, only this part is now known.
        return self.mark(tensor, value, operands.layer) if is_whole(tensor) else Mark(value)

    def operands(self, tensors: Sequence[Any], line: Line, may_be_input: bool = True) -> Operands:
        """Their layer is that of a parameter among them, or else of the newest."""
        found, newest, layouts = Operands([], tuple([x.shape for x in tensors])), -1, []
        for tensor in tensors:
            mark = self.declare(tensor, line, may_be_input)
            value: Any = mark.value
            found.values.append(value)
            layouts.append((tensor.storage_offset(), tensor.stride()))
            if (layer := name_parameters(tensor)) is not None:
                found.layer, found.reads_parameter, newest = layer, True, self.count + len(tensors)
            elif value > newest and mark.layer:
                found.layer, newest = mark.layer, value
        found.layout = hash(tuple(layouts))
        return found


@functools.cache
def log() -> Log:
    return Log()


os.register_at_fork(after_in_child=log.cache_clear)
