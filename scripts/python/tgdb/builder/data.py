"""Where the data of a graph goes, and how its files are written."""

from __future__ import annotations

import hashlib
import json
import math
import os
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from ..dtypes import DTYPES
from .terms import Source

MOST_INLINE = 256


class DataPolicy(Protocol):
    """Decides what a graph's text says of its tensors."""

    def keep(self, tensor: Any) -> Any:
        """Takes what it needs of a tensor, which may be overwritten afterwards."""

    def place(self, kept: Mapping[str, Any], path: Path | None) -> Mapping[str, Any]:
        """Gives a Source or nested lists for each. A key is the name of an input, a constant or
        a storage, in the order of the text; or `NAME:recorded`, for an expectation."""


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


def _safetensors(tensors: Mapping[str, tuple[str, list[int], bytes]]) -> list[bytes]:
    header: dict[str, dict[str, Any]] = {}
    offset = 0
    for key, (dtype, shape, data) in tensors.items():
        end = offset + len(data)
        own = DTYPES[dtype]
        stored, sizes = own.safetensors_name, shape
        if not stored or dtype == "c128":  # the format lacks it: see core/tensor/safetensors.c
            stored, sizes = (
                ("F64", [*shape, 2]) if dtype == "c128" else (f"U{8 * own.byte_count}", shape)
            )
            header.setdefault("__metadata__", {})[key] = dtype.upper()
        elif own.is_packed:
            sizes = [*shape[:-1], 2 * shape[-1]]
        header[key] = {"dtype": stored, "shape": sizes, "data_offsets": [offset, end]}
        offset = end
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return [struct.pack("<Q", len(text)), text, *(data for *_, data in tensors.values())]


class InlineOrSideFile:
    """Small tensors stand in the text, and the others go to a safetensors file beside it."""

    def __init__(self, expose: Callable[[Any], tuple[Any, str, memoryview]]) -> None:
        """`expose` gives a tensor as a dense one, with its dtype and its bytes."""
        self.expose = expose

    def keep(self, tensor: Any) -> Any:
        tensor, dtype, memory = self.expose(tensor)
        if math.prod(tensor.shape) <= MOST_INLINE:
            if DTYPES[dtype].is_packed:
                return list(memory) if tensor.shape else memory[0]
            return tensor.tolist() if len(memory) else []
        return dtype, list(tensor.shape), bytes(memory)

    def place(self, kept: Mapping[str, Any], path: Path | None) -> Mapping[str, Any]:
        large = {key: own for key, own in kept.items() if isinstance(own, tuple)}
        if not large:
            return kept
        assert path, "a side file needs the graph's path"
        file = write_named_by_contents(path, ".safetensors", _safetensors(large))
        return {**kept, **{key: Source("file", [file.name, key]) for key in large}}
