"""tgdb's dtypes, as dtypes.def defines them. That file explains the columns."""

import dataclasses
import re
from pathlib import Path
from typing import Any


@dataclasses.dataclass(frozen=True)
class DType:
    name: str
    long_name: str
    safetensors_name: str
    onnx_name: str
    numbers: str  # SIGNED, UNSIGNED, FLOAT, COMPLEX, TRUTH_VALUE or PAIR
    bits: int
    largest: float  # of a minifloat, and else 0
    traits: frozenset[str]

    @property
    def byte_count(self) -> int:
        return -(-self.bits // 8)

    @property
    def is_minifloat(self) -> bool:
        return self.numbers == "FLOAT" and self.byte_count == 1

    @property
    def is_packed(self) -> bool:
        return self.numbers == "PAIR"


def _parsed(row: str) -> DType:
    words = ["" if word == "NULL" else word for word in re.findall(r"[\w<>.+-]+", row)]
    _, name, long_name, _, _, safetensors_name, _, onnx_name, numbers, *details = words
    bits = 8 if numbers == "PAIR" else int(details[0])
    largest = 0.0
    if numbers == "FLOAT" and bits <= 8:
        largest = (float.fromhex if "x" in details[3] else float)(details[3])
    traits = frozenset(details[4:] if numbers == "FLOAT" else ())
    return DType(name, long_name, safetensors_name, onnx_name, numbers, bits, largest, traits)


def _read() -> list[DType]:
    """Through the loader, since the package may have come over a socket."""
    spec: Any = __spec__
    text = spec.loader.get_data(str(Path(spec.origin or "").parent / "dtypes.def")).decode()
    return [_parsed(row) for row in re.findall(r"^DTYPE\((.*)", text, re.MULTILINE)]


DTYPES = {dtype.name: dtype for dtype in _read()}
DTYPE_NAMES = list(DTYPES)  # in the order of tgdb's own numbering
