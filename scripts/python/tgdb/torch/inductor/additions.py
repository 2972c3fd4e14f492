"""What is in Inductor now and is not PyTorch's own: passes, patterns, decompositions, lowerings."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from ...errors import TGDB_FILES, UnavailableError
from ...live.definitions import class_node, place_of, variables_of

PASS, PATTERN, DECOMPOSITION, LOWERING = "pass", "pattern", "decomposition", "lowering"
# By kind, the module of torch._inductor and the table in it.
_TABLES = (
    (DECOMPOSITION, "decomposition", "decompositions"),
    (LOWERING, "lowering", "lowerings"),
    (LOWERING, "lowering", "user_lowerings"),
)


@dataclasses.dataclass
class Addition:
    kind: str
    code: Any  # the function or the class that someone wrote
    value: Any  # as Inductor holds it
    key: Any = None  # the name of the setting, or the op
    table: Any = None  # that holds it, if it is no setting

    @property
    def name(self) -> str:
        name = str(self.code.__qualname__).rpartition("<locals>.")[2]
        return f"{name} for {self.key}" if name == "<lambda>" else name

    @property
    def place(self) -> str | None:
        if not isinstance(self.code, type):
            return place_of(self.code.__code__.co_filename, self.code.__code__.co_firstlineno)
        with contextlib.suppress(UnavailableError, TypeError, OSError):
            file, node = class_node(self.code)
            return place_of(file, min(x.lineno for x in [node, *node.decorator_list]))
        return None


@functools.cache
def _is_foreign_file(path: str) -> bool:
    """Neither PyTorch's, Python's nor tgdb's."""
    is_pythons = path.startswith(sysconfig.get_path("stdlib")) and "-packages" not in path
    return not (is_pythons or path.startswith(("<", TGDB_FILES, f"{Path(torch.__file__).parent}/")))


def foreign_code(value: Any, depth: int = 3) -> Any:
    """The first function or class in it that is not PyTorch's, below any wrappers; or None."""
    parts: list[Any] = []
    if isinstance(value, types.FunctionType):
        if _is_foreign_file(value.__code__.co_filename):
            return foreign_code(getattr(value, "__wrapped__", None), depth) or value
        parts = [x for x in variables_of(value).values() if callable(x)]
    elif isinstance(value, functools.partial):
        parts = [value.func, *value.args]
    elif isinstance(value, types.MethodType):
        parts = [value.__func__, value.__self__]
    elif isinstance(value, (list, tuple)):
        parts = list(value)
    elif not isinstance(value, (torch._ops.OperatorBase, torch._ops.OpOverloadPacket)):
        kind = value if isinstance(value, type) else type(value)
        files = [x.__code__.co_filename for x in vars(kind).values() if inspect.isfunction(x)]
        if any(map(_is_foreign_file, files)):
            return kind
        parts = [getattr(value, "__wrapped__", None)] if callable(value) else []
    return next(filter(None, (foreign_code(x, depth - 1) for x in parts if depth)), None)


def pattern_of(entry: Any, table: Any = None) -> Addition | None:
    """None for one of PyTorch's."""
    check = entry.extra_check
    kept = variables_of(check) if inspect.isfunction(check) else {}
    code = foreign_code([getattr(entry, "handler", None), kept.get("replace_fn")])
    target = next(iter(getattr(entry.pattern, "fns", ())), None)
    return Addition(PATTERN, code, entry, target, table) if code else None


def entries_of(patterns: Any) -> list[Any]:
    """Of a PatternMatcherPass, which lists an entry under each of its ops."""
    return list({id(x): x for entries in patterns.patterns.values() for x in entries}.values())


def pattern_passes() -> Iterator[tuple[Any, str, Any, Any]]:
    """PyTorch's own: the module, the name in it, the index in that or None, and the pass."""
    kind = getattr(sys.modules.get("torch._inductor.pattern_matcher"), "PatternMatcherPass", ())
    for path, module in list(sys.modules.items()):
        for name, value in vars(module).items() if path.startswith("torch._inductor.fx_") else ():
            is_table = isinstance(value, (list, dict))
            places = dict(enumerate(value)) if isinstance(value, list) else value
            for index, item in places.items() if is_table else [(None, value)]:
                if isinstance(item, kind):
                    yield module, name, index, item


def user_lowerings() -> Any:
    return getattr(sys.modules.get("torch._inductor.lowering"), "user_lowerings", {})


def registered() -> Iterator[Addition]:
    """Those in Inductor's tables. A table that was never imported has none."""
    for kind, module, name in _TABLES:
        table = getattr(sys.modules.get(f"torch._inductor.{module}"), name, {})
        for op, value in table.items():
            if isinstance(op, torch._ops.OperatorBase) and (code := foreign_code(value)):
                yield Addition(kind, code, value, op, table)
    for patterns in {id(found[-1]): found[-1] for found in pattern_passes()}.values():
        yield from filter(None, (pattern_of(entry, patterns) for entry in entries_of(patterns)))


def among(settings: Mapping[str, Any]) -> Iterator[Addition]:
    """A setting may hold a list of passes."""
    for name, value in settings.items():
        for one in value if isinstance(value, (list, tuple)) else [value]:
            if callable(one) and (code := foreign_code(one)):
                yield Addition(PASS, code, one, name)
