"""Where the data of a graph goes: inline if it is small, else into a safetensors file beside it."""

from __future__ import annotations

import hashlib
import json
import math
import os
import struct
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from .literals import literal, quoted

MOST_INLINE = 256
_FILE = "\0file\0"  # stands for the file's name, which is known only at the end


def _open_nameless(folder: Path) -> int | None:
    """A file without a name is gone after any kill. Not every file system has those."""
    try:
        is_linkable = Path("/proc/self/fd").exists()
        return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666) if is_linkable else None
    except (OSError, AttributeError):
        return None


def write_atomically(path: Path, chunks: Iterable[bytes | memoryview]) -> None:
    """Follows links, and keeps the mode of the file that it replaces."""
    path = path.resolve()
    partial = path.with_name(f"tgdb-{os.urandom(8).hex()}.partial")
    nameless = _open_nameless(path.parent)
    try:
        with partial.open("xb") if nameless is None else os.fdopen(nameless, "wb") as file:
            if path.exists():
                os.fchmod(file.fileno(), path.stat().st_mode & 0o777)
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
            if nameless is not None:  # only with a src_dir_fd does Python follow that link
                os.link(f"/proc/self/fd/{nameless}", partial, src_dir_fd=nameless)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_named_by_contents(path: Path, suffix: str, chunks: Sequence[bytes | memoryview]) -> Path:
    """Writes a file beside `path`. Its name ensures that it never replaces other data."""
    digest = hashlib.sha1(usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    data_path = path.with_suffix(f".{digest.hexdigest()[:12]}{suffix}")
    write_atomically(data_path, chunks)
    return data_path


class DataFile:
    def __init__(self, expose: Callable[[Any], tuple[Any, str, memoryview]]) -> None:
        """`expose` gives a tensor as a dense one, with its dtype and its bytes."""
        self.expose = expose
        self.tensors: dict[str, tuple[str, list[int], bytes]] = {}

    def add(self, key: str, tensor: Any) -> str:
        """Gives what stands right of the `=`."""
        tensor, dtype, memory = self.expose(tensor)
        if math.prod(tensor.shape) <= MOST_INLINE:
            return literal(tensor.tolist()) if len(memory) else "[]"
        self.tensors[key] = dtype, list(tensor.shape), bytes(memory)
        return f"file({_FILE}, {quoted(key)})"

    def _chunks(self) -> list[bytes]:
        header: dict[str, dict[str, Any]] = {}
        offset = 0
        for key, (dtype, shape, data) in self.tensors.items():
            end = offset + len(data)
            header[key] = {"dtype": dtype.upper(), "shape": shape, "data_offsets": [offset, end]}
            if dtype == "c128":  # which the format lacks: see core/tensor/safetensors.c
                header[key] |= {"dtype": "F64", "shape": [*shape, 2]}
                header.setdefault("__metadata__", {})[key] = "C128"
            offset = end
        text = json.dumps(header).encode()
        text += b" " * (-len(text) % 8)
        return [struct.pack("<Q", len(text)), text, *(data for *_, data in self.tensors.values())]

    def write(self, path: Path, text: str) -> None:
        if self.tensors:
            data_path = write_named_by_contents(path, ".safetensors", self._chunks())
            text = text.replace(_FILE, quoted(data_path.name))
        write_atomically(path, [text.encode(errors="replace")])
