"""Saves one launch of a kernel, with a command that replays it under a debugger."""

from __future__ import annotations

import ast
import importlib
import json
import linecache
import re
import shlex
import subprocess
import sys
import types
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ...errors import InputError, UnavailableError, headline
from ..tensors import dtype_name, memory_of, storage_key
from . import code, replay

_COMMANDS = """set breakpoint pending on
set print elements 256
set max-value-size unlimited
break -qualified {function}
run
source {folder}/tensors.gdb
"""
_HALVES = """import struct

class Half:
    def __init__(self, value):
        self.value = value

    def to_string(self):
        bits = int(self.value["x"])
        if "BFloat16" in str(self.value.type):
            return "%g" % struct.unpack("f", struct.pack("I", bits << 16))
        return "%g" % struct.unpack("e", struct.pack("H", bits))

def printer(value):
    is_half = str(value.type.strip_typedefs().unqualified()) in ("c10::Half", "c10::BFloat16")
    return Half(value) if is_half else None

gdb.pretty_printers.append(printer)
"""


def _arguments(launch: code.Launch, variables: Any) -> list[tuple[str, Any]]:
    """Each with the name of the buffer or the input that it is."""
    call: Any = ast.parse(launch.line, mode="eval").body
    texts = map(ast.unparse, call.args)
    return [
        (
            re.findall(r"(?<!\w)(?!reinterpret_tensor)\w+", text)[0],
            eval(text, launch.namespace, variables),
        )
        for text in texts
    ]


def _saved(arguments: Sequence[tuple[str, Any]], folder: Path) -> list[Any]:
    files: dict[Any, str] = {}
    entries = []
    for name, x in arguments:
        if not torch.is_tensor(x):
            entries.append(x)
            continue
        if (key := storage_key(x)) not in files:
            files[key] = f"{len(files)}.bin"
            data = torch.empty(0, dtype=torch.uint8).set_(x.untyped_storage().cpu())
            (folder / files[key]).write_bytes(memory_of(data))
        layout = {"shape": x.shape, "strides": x.stride(), "offset": x.storage_offset()}
        kind = {"dtype": dtype_name(x.dtype), "torch_dtype": str(x.dtype), "size": x.itemsize}
        entries.append({"name": name, "file": files[key]} | layout | kind)
    return entries


def _build(source: Path) -> None:
    """With Inductor's own flags, but for those that optimise."""
    builder = importlib.import_module("torch._inductor.cpp_builder")
    isa = importlib.import_module("torch._inductor.cpu_vec_isa").pick_vec_isa()
    options = builder.CppTorchDeviceOptions(device_type="cpu", vec_isa=isa)
    line = builder.CppBuilder("kernel", str(source), options, str(source.parent)).get_command_line()
    words = [word for word in shlex.split(line) if not re.fullmatch(r"-O\w?|-s|-g\d?", word)]
    words.insert(1, f"-Wl,--as-needed,-rpath,{Path(torch.__file__).parent / 'lib'}")
    built = subprocess.run([*words, "-O0", "-g"], capture_output=True, text=True)
    if built.returncode:
        raise UnavailableError(f"it cannot be built for a debugger: {built.stderr[-600:]}")


def _write(launch: code.Launch, variables: Any, source: str | None, folder: Path) -> list[str]:
    definition = code.definitions_of(launch.namespace).get(launch.kernel)
    if not definition:
        raise InputError(f"{launch.kernel} is a library's, and has no source here")
    is_triton = definition.is_triton()
    path = folder / f"{launch.kernel}.{'py' if is_triton else 'cpp'}"
    path.write_text(code.edited_source(launch) or source or definition.source)
    manifest = {"kernel": launch.kernel, "arguments": _saved(_arguments(launch, variables), folder)}
    (folder / "launch.json").write_text(json.dumps(manifest | {"is_triton": is_triton}))
    (folder / "replay.py").write_text("".join(linecache.getlines(replay.main.__code__.co_filename)))
    name = re.findall(r"^def (\w+)", definition.source, re.M)[0] if is_triton else "kernel"
    (folder / "start.gdb").write_text(_COMMANDS.format(function=name, folder=folder))
    starts = ["-x", str(folder / "start.gdb")]
    if not is_triton:
        _build(path)
        (folder / "halves.py").write_text(_HALVES)
        starts += ["-x", str(folder / "halves.py")]
    quiet = ["-q", "-iex", "set auto-load python-scripts off"]  # the replay's Python is no subject
    return ["cuda-gdb" if is_triton else "gdb", *quiet, *starts]


def save(launch: code.Launch, frame: types.FrameType, source: str | None, folder: Path) -> None:
    """Just before the launch. `source` may be the kernel's, with marks. command.json then has the
    words of the debugger and of the replay, or an error."""
    try:
        debugger = _write(launch, frame.f_locals, source, folder)
        command: Any = {"debugger": debugger, "replay": [sys.executable, str(folder / "replay.py")]}
    except Exception as error:
        is_own = isinstance(error, (InputError, UnavailableError))
        command = {"error": str(error) if is_own else headline(error)}
    (folder / "command.json").write_text(json.dumps(command))
