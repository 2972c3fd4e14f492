"""The Python module that Inductor generates: its kernels' sources, its launches, and edits."""

from __future__ import annotations

import dataclasses
import functools
import linecache
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from ...errors import InputError
from ...target import Edit

CALL = re.compile(
    r"\s*(?:\w+ = )?"
    r"((?:cpp|triton)_\w+|extern_kernels\.\w+|(?:torch\.ops|aten)\.[\w.]+?|\w+(?=\.run\())"
    r"(?:\.run)?\("
)
BUFFER = re.compile(r"\b(?:\w+_)?buf\d+\b")  # those of a subgraph start with its name
_DEFINITION = re.compile(r"^(\w+) = (async_compile\.\w+\(.*?'''\n)(.*?)^('''.*?\))$", re.M | re.S)
# From PyTorch 2.16 on, a Triton kernel stands in the module as code, below a comment.
_CODE = re.compile(
    r"^# (?:kernel|Original) path: [^\n]*\n(?:#[^\n]*\n)*(import .*?\n)\n*"
    r"(?=^# (?:kernel|Original) path: |^(?:\w+ = )?async_compile\.)",
    re.M | re.S,
)
_KERNEL_IN_CODE = re.compile(r"^@triton_heuristics\..*?^def (\w+)", re.M | re.S)
_MARK = re.compile(r"(?<=;) // [\w.]+$|  # [\w.]+$", re.M)
_ORIGINALS = "tgdb_unedited"  # in a module's namespace: what each edited kernel was


@dataclasses.dataclass
class Launch:
    kernel: str
    line: str  # of the module, without its indent
    namespace: dict[str, Any]  # of the module
    seconds: float = 0


@dataclasses.dataclass
class Definition:
    opening: str
    source: str
    closing: str

    def is_triton(self) -> bool:
        return self.opening.startswith("async_compile.triton")


@functools.lru_cache(1 << 16)
def kernel_called_in(line: str) -> str:
    call = CALL.match(line)
    return call[1] if call else ""


@functools.lru_cache(16)
def definitions_in(code: str) -> dict[str, Definition]:
    found = {name: Definition(*parts) for name, *parts in _DEFINITION.findall(code)}
    for source in _CODE.findall(code):
        for name in _KERNEL_IN_CODE.findall(source)[:1]:
            found[name] = Definition(f"async_compile.triton({name!r}, r'''\n", source, "''')")
    return found


@functools.lru_cache(16)
def _text_of(path: str) -> str:
    return "".join(linecache.getlines(path))


def definitions_of(namespace: Mapping[str, Any]) -> dict[str, Definition]:
    return definitions_in(_text_of(namespace["__file__"]))


def launch_lines(code: str) -> Iterator[str]:
    for line in _CODE.sub("", _DEFINITION.sub("", code)).split("\n"):
        if line.startswith(" ") and kernel_called_in(line):
            yield line.strip()


def with_mark(line: str, name: str, is_cpp: bool = False) -> str:
    """It says which node the line computes."""
    return f"{line}{' //' if is_cpp else '  #'} {name}"


def _built(name: str, definition: Definition, source: str) -> Any:
    compiler = torch._inductor.async_compile.AsyncCompile()
    names = {"async_compile": compiler}
    try:
        exec(f"kernel = {definition.opening}{source}{definition.closing}", names)
        compiler.wait(names)
    except Exception as error:
        text = str(getattr(error, "output", error))
        lines = [line for line in text.splitlines() if "error" in line] or text.splitlines()[-6:]
        raise InputError(
            f"the edit of {name} does not compile: {os.linesep.join(lines[:6])}"
        ) from error
    return names["kernel"]


def apply_edits(namespace: dict[str, Any], edits: Sequence[Edit]) -> None:
    """Any earlier ones are taken back. An edit fits only the very kernel that was edited."""
    built = {
        edit.kernel: (_built(edit.kernel, definition, edit.source), edit.source)
        for edit in edits
        if (definition := definitions_of(namespace).get(edit.kernel))
        if _MARK.sub("", definition.source) == _MARK.sub("", edit.original)
    }
    namespace.update({name: old for name, (old, _) in namespace.pop(_ORIGINALS, {}).items()})
    namespace[_ORIGINALS] = {name: (namespace[name], text) for name, (_, text) in built.items()}
    namespace.update({name: kernel for name, (kernel, _) in built.items()})


def edited_source(launch: Launch) -> str | None:
    source: str | None = launch.namespace.get(_ORIGINALS, {}).get(launch.kernel, (0, None))[1]
    return source


def levels_of(launch: Launch) -> dict[str, str]:
    """The files in which Triton has kept its lower forms of the kernel."""
    tuner: Any = launch.namespace.get(launch.kernel)
    key = next((getattr(x, "cache_hash", None) for x in getattr(tuner, "launchers", [])), None)
    if not key:
        return {}
    home = torch._inductor.runtime.runtime_utils.triton_cache_dir(tuner.device_props.index or 0)
    files = Path(home, key).glob("*")
    return {x.suffix[1:]: str(x) for x in files if x.suffix in (".ttir", ".ttgir", ".llir", ".ptx")}
