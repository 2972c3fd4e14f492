"""Where in the user's program a value is computed: its line, its layer and its step."""

from __future__ import annotations

import dataclasses
import enum
import functools
import inspect
import linecache
import os
import sys
import sysconfig
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ...errors import TGDB_FILES
from ...live import sources

_FRAMEWORK = os.path.dirname(torch.__file__) + os.sep  # noqa: PTH120
_STANDARD = sysconfig.get_path("stdlib") + os.sep
_STEP_NAMES = ("step", "global_step", "iteration", "iter_num")


@dataclasses.dataclass(frozen=True, eq=False)
class Line:
    """There is one object for each."""

    file: str
    number: int
    is_backward: bool
    is_compiled: bool

    def as_json(self) -> dict[str, Any]:
        file = self.file.rpartition("-packages" + os.sep)[2]
        source = sources.spelt(file, self.number) if file else None
        text = linecache.getline(self.file, self.number).strip() or str(self.number)
        phase = "backward" if self.is_backward else "forward"
        return {"source": source, "text": text, "phase": phase, "is_compiled": self.is_compiled}


line_at = functools.cache(Line)


class Owner(enum.Enum):
    FRAMEWORK = enum.auto()  # PyTorch or Python
    PROGRAM = enum.auto()  # the user, or a library of models
    NOBODY = enum.auto()  # tgdb, or an import: what it computes is no part of the run


@functools.cache
def owner_of(file: str) -> Owner:
    if file.startswith("<frozen importlib"):
        return Owner.NOBODY
    if file.startswith(TGDB_FILES):
        return Owner.NOBODY
    is_installed = "-packages" + os.sep in file and not file.startswith(_FRAMEWORK)
    return Owner.PROGRAM if is_installed or sources.is_users_file(file) else Owner.FRAMEWORK


def _frames(frame: types.FrameType | None) -> Iterator[types.FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def innermost(frame: types.FrameType | None) -> tuple[Owner, types.FrameType | None]:
    """The first frame from there that is not the framework's."""
    while frame:
        if (owner := owner_of(frame.f_code.co_filename)) is not Owner.FRAMEWORK:
            return owner, frame
        frame = frame.f_back
    return Owner.FRAMEWORK, None


def calling_line(is_compiled: bool) -> Line:
    for frame in _frames(inspect.currentframe()):
        if owner_of(frame.f_code.co_filename) is Owner.PROGRAM:
            return line_at(frame.f_code.co_filename, frame.f_lineno, False, is_compiled)
    return line_at("", 0, False, is_compiled)


def _local(frame: types.FrameType, name: str) -> Any:
    """Before Python 3.13, a look at a function's variables would keep their tensors alive."""
    variables = frame.f_locals
    value = variables.get(name)
    if (
        type(variables) is dict
        and frame.f_code.co_flags & inspect.CO_OPTIMIZED
        and not sys.gettrace()
    ):
        variables.clear()
    return value


def _name_running_modules() -> None:
    methods = (x for x in _frames(inspect.currentframe()) if x.f_code.co_name == "_call_impl")
    for module in [_local(frame, "self") for frame in methods]:  # the outermost has the last word
        for name, x in module.named_parameters() if isinstance(module, torch.nn.Module) else []:
            if type(x) is torch.nn.Parameter and x.layout is torch.strided:
                layer = name.replace("_orig_mod.", "").rpartition(".")[0]
                vars(x.untyped_storage())["tgdb_layer"] = layer or type(module).__name__


def name_parameters(tensor: torch.Tensor) -> str | None:
    """The layer that it is a parameter of, if it is one."""
    fields = vars(tensor.untyped_storage())
    if "tgdb_layer" not in fields and torch.nn.Parameter in (type(tensor), type(tensor._base)):
        _name_running_modules()
    layer: str | None = fields.get("tgdb_layer")
    return layer


@functools.cache
def _step_variable(code: types.CodeType) -> str | None:
    is_module = not code.co_flags & inspect.CO_OPTIMIZED
    names = code.co_names if is_module else code.co_varnames + code.co_cellvars
    own = [name for name in _STEP_NAMES if name in names]
    return own[0] if own and sources.is_users_file(code.co_filename) else None


class Steps:
    """The program's own count, if the loop has one. Otherwise a step ends where the forward pass
    starts again."""

    def __init__(self, write: Callable[[dict[str, Any]], None]) -> None:
        self.write = write
        self.number, self.is_named = 0, False
        self.has_trained = self.has_gone_back = False
        self.visited: set[Any] = set()  # by the forward pass of this step
        self.holders: dict[int, tuple[types.CodeType, str | None]] = {}  # by the id of a code

    def _named(self) -> int | None:
        found, frame, holders = None, inspect.currentframe(), self.holders
        while frame:
            code = frame.f_code
            if id(code) not in holders:
                holders[id(code)] = code, _step_variable(code)
            if (name := holders[id(code)][1]) and type(value := _local(frame, name)) is int:
                found = value
            frame = frame.f_back
        return found

    def is_at(self, step: int | None) -> bool:
        """For what is about to run. Without a name, it may be the first of the next step."""
        if step is None:
            return False
        named = self._named()
        return named == step if named is not None else step - self.number in (0, 1)

    def _begin(self, number: int, is_named: bool) -> None:
        self.number, self.is_named, self.has_gone_back = number, is_named, False
        self.visited.clear()
        self.write({"step": number, "is_named": is_named})

    def pass_by(self, place: Any, line: Line, reads_parameter: bool) -> None:
        if line.is_backward:
            self.has_trained = self.has_gone_back = True
        elif (named := self._named()) is not None:
            if named != self.number or not self.is_named:
                self._begin(named, True)
        elif not self.is_named:
            generates = reads_parameter and not self.has_trained and not torch.is_grad_enabled()
            if place in self.visited and (self.has_gone_back or generates):
                self._begin(self.number + 1, False)
            if not self.has_gone_back:
                self.visited.add(place)
