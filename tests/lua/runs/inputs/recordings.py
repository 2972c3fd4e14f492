"""Writes recordings in the format of docs/runs.md, with no PyTorch."""

import json
import struct
from pathlib import Path


def record(kind, payload):
    payload = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return struct.pack("<cI", kind, len(payload)) + payload


def write(
    folder, distance_at, layers=("in", "middle", "out"), steps=50, text="y = f(x)", log="main"
):
    """A chain with one op for each layer. `distance_at(step, layer)` moves its value."""
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "recording.json").write_text(json.dumps({"format": 1, "left_out": []}))
    common = {"op": "mm", "kind": "op", "operands": [[9, 9]], "dtype": "f32", "shape": [9, 9]}
    common |= {"source": "/home/someone/train.py:7", "text": text, "phase": "forward"}
    parts, count = [record(b"P", common | {"layer": layer}) for layer in layers], 0
    for step in range(steps):
        parts.append(record(b"S", {"step": step, "is_named": True}))
        for place in range(len(layers)):
            distance, inputs = distance_at(step, place), [count - 1] if count else []
            head = struct.pack(f"<IBIddI{len(inputs)}I", place, 0, 0, 0, 0, len(inputs), *inputs)
            summary = struct.pack("<Iq7d", 1, hash(distance), 0, 1, distance, *[distance] * 4)
            parts.append(record(b"V", head + summary))
            count += 1
    Path(folder, f"{log}.values").write_bytes(b"".join(parts))
