"""Writes a few valid files into npy/ and safetensors/, for the fuzzer to start from."""

import json
import struct
from pathlib import Path

for version, order, dtype in [(1, False, "<f4"), (2, True, ">c8"), (3, True, "|b1")]:
    header = repr({"descr": dtype, "fortran_order": order, "shape": (2, 3)}).encode() + b"\n"
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    Path(f"npy/{version}").write_bytes(
        b"\x93NUMPY" + bytes([version, 0]) + length + header + bytes(48)
    )

for dtype, size in [("F32", 24), ("BF16", 12), ("BOOL", 6)]:
    entry = {"dtype": dtype, "shape": [2, 3], "data_offsets": [0, size]}
    header = json.dumps({"__metadata__": {"a": "b"}, "x": entry}).encode()
    Path(f"safetensors/{dtype}").write_bytes(struct.pack("<Q", len(header)) + header + bytes(size))
