"""The worker's end of its socket. A message is a JSON object, and then tensors as raw bytes."""

from __future__ import annotations

import io
import json
import struct
from collections.abc import Sequence
from typing import Any

import torch

from .tensors import DTYPES, as_signed, dense, dtype_name, memory_of

Request = dict[str, Any]
Tensors = list[torch.Tensor]
Reply = tuple[dict[str, Any], list[torch.Tensor | None]]

_NO_TENSOR = -1


class Channel:
    def __init__(self, stream: io.BufferedRWPair) -> None:
        self.stream = stream

    def _read_into(self, memory: memoryview) -> None:
        while memory:
            count = self.stream.readinto(memory)
            if not count:
                raise EOFError
            memory = memory[count:]

    def _read(self, size: int) -> bytearray:
        buffer = bytearray(size)
        self._read_into(memoryview(buffer))
        return buffer

    def _integer(self) -> int:
        return int.from_bytes(self._read(8), "little", signed=True)

    def _tensor(self) -> torch.Tensor:
        dtype = list(DTYPES)[self._integer()]
        tensor = torch.empty([self._integer() for _ in range(self._integer())], dtype=dtype)
        self._read_into(memory_of(tensor))
        return tensor

    def receive(self) -> tuple[dict[str, Any], list[torch.Tensor]]:
        header = json.loads(self._read(self._integer()).decode(errors="surrogateescape"))
        return header, [self._tensor() for _ in range(self._integer())]

    def send(self, header: dict[str, Any], tensors: Sequence[torch.Tensor | None] = ()) -> None:
        """Fails before it writes anything, or not at all."""
        text = json.dumps(header, ensure_ascii=False).encode(errors="replace")
        held = [None if tensor is None else dense(as_signed(tensor)) for tensor in tensors]
        chunks: list[bytes | memoryview] = [
            struct.pack("<q", len(text)),
            text,
            struct.pack("<q", len(held)),
        ]
        for tensor in held:
            if tensor is None:
                chunks.append(struct.pack("<q", _NO_TENSOR))
                continue
            dtype_name(tensor.dtype)
            numbers = [list(DTYPES).index(tensor.dtype), tensor.dim(), *tensor.shape]
            chunks += [struct.pack(f"<{len(numbers)}q", *numbers), memory_of(tensor)]
        self.stream.writelines(chunks)
        self.stream.flush()
