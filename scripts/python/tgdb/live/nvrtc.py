"""The reference's kernels, compiled by NVRTC once for each kind of GPU and then kept on disk."""

from __future__ import annotations

import contextlib
import ctypes
import hashlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..builder.data import write_atomically
from ..errors import UnavailableError

_STANDARD_HEADERS = ["float.h", "math.h", "stdbool.h", "stddef.h", "stdint.h", "string.h"]
_OPTIONS = ["--std=c++17", "--device-as-default-execution-space", "--fmad=false", "-w"]


def _folders() -> Iterator[Path]:
    """In the order of core/target/builtin/library.h. An empty one stands for the loader's path."""
    named = filter(None, map(os.environ.get, ("CUDA_HOME", "CUDA_PATH")))
    yield from (Path(toolkit).absolute() / lib for toolkit in named for lib in ("lib64", "lib"))
    yield from (Path(), Path("/usr/local/cuda/lib64"), Path("/usr/local/cuda/lib"))
    for packages in sys.path:
        if packages.endswith("-packages"):
            yield from sorted(Path(packages).glob("nvidia/*/lib"))


def opened(major_version: int) -> Any:
    """NVRTC looks for its builtins on the loader's path alone, unless they are open already."""
    for folder in _folders():
        with contextlib.suppress(OSError):
            library = ctypes.CDLL(str(folder / f"libnvrtc.so.{major_version}"))
            pattern = f"libnvrtc-builtins.so.{major_version}.*"
            for builtins in folder.glob(pattern) if folder.name else ():
                ctypes.CDLL(str(builtins))
            return library
    raise UnavailableError(f"NVRTC {major_version} is missing; point CUDA_HOME at a CUDA toolkit")


def _strings(texts: list[str]) -> Any:
    return (ctypes.c_char_p * len(texts))(*(text.encode() for text in texts))


def _output(library: Any, program: Any, what: str) -> bytes:
    size = ctypes.c_size_t()
    getattr(library, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    output = ctypes.create_string_buffer(size.value)
    getattr(library, f"nvrtcGet{what}")(program, output)
    return output.raw


def compiled(library: Any, sources: dict[str, str], architecture: str) -> bytes:
    """The first of the sources is the translation unit, and the others are what it includes."""
    headers = sources | dict.fromkeys(_STANDARD_HEADERS, '#include "ref/jobs/libc.cuh"\n')
    name = next(iter(sources))
    unit, program = headers.pop(name), ctypes.c_void_p()
    texts, names = _strings([*headers.values()]), _strings([*headers])
    library.nvrtcCreateProgram(
        ctypes.byref(program), unit.encode(), name.encode(), len(headers), texts, names
    )
    options = [*_OPTIONS, f"--gpu-architecture={architecture}"]
    try:
        if library.nvrtcCompileProgram(program, len(options), _strings(options)):
            log = _output(library, program, "ProgramLog").decode(errors="replace")
            raise UnavailableError(f"NVRTC cannot compile the reference: {log}")
        return _output(library, program, "CUBIN")
    finally:
        library.nvrtcDestroyProgram(ctypes.byref(program))


def cached(major_version: int, sources: dict[str, str], architecture: str) -> bytes:
    key = hashlib.sha256(repr((major_version, sources, architecture)).encode()).hexdigest()[:32]
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = home / "tgdb" / "reference" / f"{key}.cubin"
    if path.exists():
        return path.read_bytes()
    cubin = compiled(opened(major_version), sources, architecture)
    if os.access(next(folder for folder in path.parents if folder.exists()), os.W_OK):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, [cubin])
    return cubin
