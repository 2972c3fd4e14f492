"""The worker's end of its socket. A message is a JSON object, and then tensors as raw bytes."""

import io
import json
import math
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from ..dtypes import DTYPE_NAMES, DTYPES
from ..errors import UnavailableError, headline

Request = dict[str, Any]
Tensors = list[Any]
Reply = tuple[dict[str, Any], list[Any]]
# From the bytes of a request to its reply: None, or anything with the buffer protocol.
Handler = Callable[[bytes], Any]

_NO_TENSOR = _FAILED = -1


class Codec(Protocol):
    """A library's kind of tensor."""

    def allocate(self, dtype: str, shape: list[int]) -> tuple[Any, memoryview]:
        """A new tensor, and its bytes."""

    def expose(self, tensor: Any) -> tuple[Any, str, memoryview]:
        """A dense copy or the tensor itself, its dtype, and its bytes."""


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

    def receive_request(self) -> tuple[Request, int]:
        """Also gives how many tensors follow."""
        return self._message(self._integer())

    def _message(self, size: int) -> tuple[Request, int]:
        return json.loads(self._read(size).decode(errors="surrogateescape")), self._integer()

    def serve(self, handlers: Mapping[str, Handler]) -> Request:
        """Replies to the requests of core/tensor/loan.c, until a message comes."""
        while (size := self._integer()) < 0:
            verb, request = self._read(-size).decode(), bytes(self._read(self._integer()))
            try:
                result = handlers[verb](request)
                reply = memoryview(b"" if result is None else result).cast("B")
                head = struct.pack("<q", len(reply))
            except Exception as error:
                reply = memoryview(headline(error).encode(errors="replace"))
                head = struct.pack("<qq", _FAILED, len(reply))
            self.stream.writelines([head, reply])
            self.stream.flush()
        return self._message(size)[0]

    def receive_tensors(self, count: int, codec: Codec) -> Tensors:
        """Takes them all from the socket, even where one cannot be held."""
        tensors, failure = [], None
        for _ in range(count):
            dtype = DTYPE_NAMES[self._integer()]
            shape = [self._integer() for _ in range(self._integer())]
            try:
                tensor, memory = codec.allocate(dtype, shape)
            except UnavailableError as error:
                tensor, failure = None, error
                memory = memoryview(bytearray(math.prod(shape) * DTYPES[dtype].byte_count))
            self._read_into(memory)
            tensors.append(tensor)
        if failure:
            raise failure
        return tensors

    def send(
        self, header: Request, tensors: Sequence[Any] = (), codec: Codec | None = None
    ) -> None:
        """Fails before it writes anything, or not at all."""
        text = json.dumps(header, ensure_ascii=False).encode(errors="replace")
        held = [None if tensor is None or not codec else codec.expose(tensor) for tensor in tensors]
        chunks: list[bytes | memoryview] = [
            struct.pack("<q", len(text)),
            text,
            struct.pack("<q", len(held)),
        ]
        for exposed in held:
            if exposed is None:
                chunks.append(struct.pack("<q", _NO_TENSOR))
                continue
            tensor, dtype, memory = exposed
            numbers = [DTYPE_NAMES.index(dtype), len(tensor.shape), *tensor.shape]
            chunks += [struct.pack(f"<{len(numbers)}q", *numbers), memory]
        self.stream.writelines(chunks)
        self.stream.flush()
