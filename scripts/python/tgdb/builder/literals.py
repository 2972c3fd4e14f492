"""Python values and size expressions as .tg text."""

from __future__ import annotations

import importlib
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from ..bridge.channel import DTYPE_NAMES
from ..errors import UnavailableError

RESERVED = frozenset(
    [
        "tg",
        "target",
        "option",
        "size",
        "scalar",
        "input",
        "const",
        "storage",
        "output",
        "expect",
        "none",
        "true",
        "false",
        "inf",
        "nan",
        "_",
        "contiguous_format",
        "preserve_format",
        "channels_last",
        "channels_last_3d",
    ]
) | set(DTYPE_NAMES)


class Names:
    """Hands out names that are valid and new."""

    def __init__(self) -> None:
        self.taken = {*RESERVED, "__metadata__"}  # which safetensors keeps for itself

    def new(self, wanted: str) -> str:
        stem = re.sub(r"\W", "_", wanted, flags=re.ASCII)
        name = stem = f"p{stem}" if not stem or stem[0].isdigit() else stem
        serial = 0
        while name in self.taken:
            serial += 1
            name = f"{stem}_{serial}"
        self.taken.add(name)
        return name


def quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + re.sub(r"[\x00-\x1f\x7f]", lambda c: f"\\x{ord(c[0]):02x}", escaped) + '"'


def _is_torchs(value: Any, kind: str) -> bool:
    """Asks by name, since PyTorch may not be installed."""
    return (type(value).__module__, type(value).__name__) == ("torch", kind)


def literal(value: Any, other: Callable[[Any], str] | None = None) -> str:
    """`other` spells what is no literal, such as a node."""
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (int, float)):
        return "nan" if isinstance(value, float) and math.isnan(value) else repr(value)
    if isinstance(value, complex):
        return f"complex({literal(value.real)}, {literal(value.imag)})"
    if isinstance(value, str):
        return quoted(value)
    if _is_torchs(value, "dtype"):
        return str(importlib.import_module("tgdb.torch.tensors").dtype_name(value))
    if _is_torchs(value, "memory_format"):
        return str(value).removeprefix("torch.")
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(literal(item, other) for item in value) + "]"
    if other is None:
        raise UnavailableError(f"a graph cannot hold an argument of type {type(value).__name__}")
    return other(value)


_OPERATORS = {"Add": " + ", "Mul": "*", "FloorDiv": " // ", "CleanDiv": " // "}
_OPERATORS |= {"Mod": " % ", "PythonMod": " % "}


def size_text(expression: Any, symbols: Mapping[Any, str]) -> str | None:
    """A SymPy expression over `symbols` as a size; None where .tg has no way to say it."""
    if expression.is_Integer or expression.is_Symbol:
        return str(expression) if expression.is_Integer else symbols.get(expression)
    kind, operands = type(expression).__name__, list(expression.args)
    if kind in ("Pow", "PowByNatural") and operands[1].is_Integer and 0 < operands[1] < 8:
        kind, operands = "Mul", [operands[0]] * int(operands[1])
    parts = [text for operand in operands if (text := size_text(operand, symbols)) is not None]
    if len(parts) < len(operands):
        return None
    if kind in ("Max", "Min") and len(parts) == 2:
        return f"{kind.lower()}({parts[0]}, {parts[1]})"
    if kind not in _OPERATORS:
        return None
    return _OPERATORS[kind].join(
        part if re.fullmatch(r"\w+", part) else f"({part})" for part in parts
    )
