"""Writes the data files that the format tests read into the current folder."""

import json
import struct
from pathlib import Path


def write_npy(name, descr, shape, data, fortran_order=False, version=1):
    header = repr({"descr": descr, "fortran_order": fortran_order, "shape": shape}).encode()
    length = struct.Struct("<H" if version == 1 else "<I")
    header += b" " * (-(len(header) + 9 + length.size) % 64) + b"\n"
    start = b"\x93NUMPY" + bytes([version, 0]) + length.pack(len(header))
    Path(name).write_bytes(start + header + data)


def write_safetensors(name, tensors):
    entries, body = {}, b""
    for key, (dtype, shape, data) in tensors.items():
        offsets = [len(body), len(body) + len(data)]
        entries[key] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        body += data
    header = json.dumps({"__metadata__": {"format": "pt"}, **entries}).encode()
    Path(name).write_bytes(struct.pack("<Q", len(header)) + header + body)


write_npy("rows.npy", "<f4", (2, 3), struct.pack("<6f", *range(6)))
write_npy("columns.npy", "<f4", (2, 3), struct.pack("<6f", *range(6)), fortran_order=True)
write_npy("big-endian.npy", ">i4", (2,), struct.pack(">2i", 1, -70000))
write_npy("version-2.npy", "<f4", (2, 3), struct.pack("<6f", *range(6)), version=2)
write_npy("version-3.npy", ">f4", (2, 3), struct.pack(">6f", 0, 3, 1, 4, 2, 5), True, version=3)
write_npy("rank-0.npy", "<c16", (), struct.pack("<2d", 1.5, -2))
write_npy("truncated.npy", "<f4", (2, 3), struct.pack("<4f", *range(4)))
write_safetensors(
    "model.safetensors",
    {
        "mask": ("BOOL", [3], bytes([1, 0, 1])),
        "embed": ("F32", [100, 64], struct.pack("<6400f", *range(6400))),
        "old": ("C128", [1], struct.pack("<2d", 1.5, -2)),
        "half": ("BF16", [2], struct.pack("<2H", 0x3FC0, 0xFF80)),
    },
)
