"""Where the data of a graph goes: inline if it is small, else into a safetensors file beside it."""

from __future__ import annotations

import hashlib
import json
import os
import struct
from collections.abc import Iterable
from pathlib import Path

import torch

from .literals import literal, quoted
from .tensors import DTYPES, dense, memory_of

MOST_INLINE = 256
_FILE = "\0file\0"  # stands for the file's name, which is known only at the end


def _write_atomically(path: Path, chunks: Iterable[bytes | memoryview]) -> None:
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(chunks)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class DataFile:
    def __init__(self) -> None:
        self.tensors: dict[str, torch.Tensor] = {}

    def add(self, key: str, tensor: torch.Tensor) -> str:
        """Gives what stands right of the `=`."""
        tensor = dense(tensor)
        if tensor.numel() <= MOST_INLINE:
            return literal(tensor.tolist()) if tensor.numel() else "[]"
        self.tensors[key] = tensor.clone()
        return f"file({_FILE}, {quoted(key)})"

    def _chunks(self) -> list[bytes | memoryview]:
        header, offset = {}, 0
        for key, tensor in self.tensors.items():
            end = offset + tensor.numel() * tensor.element_size()
            dtype = DTYPES[tensor.dtype][1]
            header[key] = {
                "dtype": dtype,
                "shape": list(tensor.shape),
                "data_offsets": [offset, end],
            }
            offset = end
        text = json.dumps(header).encode()
        text += b" " * (-len(text) % 8)
        return [struct.pack("<Q", len(text)), text, *map(memory_of, self.tensors.values())]

    def write(self, path: Path, text: str) -> None:
        """The data file is named after its contents, so that it never replaces other data."""
        if self.tensors:
            chunks, digest = self._chunks(), hashlib.sha1(usedforsecurity=False)
            for chunk in chunks:
                digest.update(chunk)
            data_path = path.with_suffix(f".{digest.hexdigest()[:12]}.safetensors")
            _write_atomically(data_path, chunks)
            text = text.replace(_FILE, quoted(data_path.name))
        _write_atomically(path, [text.encode(errors="replace")])
