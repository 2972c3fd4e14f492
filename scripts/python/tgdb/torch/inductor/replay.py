"""Launches one saved kernel, for a debugger. It is copied beside launch.json, and needs no tgdb."""

from __future__ import annotations

import ctypes
import importlib
import json
import math
import mmap
import os
import sys
from pathlib import Path
from typing import Any

FOLDER = Path(sys.argv[0]).parent
C_TYPES = {"f32": "float", "f64": "double", "i64": "long", "i32": "int", "i16": "short"}
C_TYPES |= {"i8": "signed char", "bool": "bool", "f16": "c10::Half", "bf16": "c10::BFloat16"}
WORDS = {1: "unsigned char", 2: "unsigned short", 4: "unsigned", 8: "unsigned long"}


def macro(entry: dict[str, Any], address: int, space: str = "") -> str:
    """gdb's lines that make a buffer printable. An array has its dims in the order of memory."""
    order = sorted(range(len(entry["shape"])), key=lambda dim: -entry["strides"][dim])
    sizes = [(entry["shape"][dim], entry["strides"][dim]) for dim in order]
    extent = 1 + sum((size - 1) * stride for size, stride in sizes)
    wide = [dim for dim in order if entry["shape"][dim] > 1]
    shape, note = entry["shape"], ""
    if extent != math.prod(shape):
        shape, note = [extent], f", flat, with strides {entry['strides']}"
    elif wide != sorted(wide):
        shape, note = [size for size, _ in sizes], f", with its dims in the order {order}"
    element = C_TYPES.get(entry["dtype"], WORDS.get(entry["size"], "char"))
    array = "".join(f"[{size}]" for size in shape or [1])
    name, kind = entry["name"], entry.get("title", entry["dtype"])
    definition = f"macro define {name} (*({space}{element} (*){array}){address:#x})"
    return f"{definition}\necho print {name}: {kind}{entry['shape']}{note}\\n\n"


def before_forbidden_page(data: bytes) -> int:
    """So that a write past a buffer stops at its very line. Gives the address."""
    size = -(-len(data) // 64) * 64
    room = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = (ctypes.c_char * room).from_buffer(mmap.mmap(-1, room + mmap.PAGESIZE))
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(memory))
    end = ctypes.addressof(memory) + room
    ctypes.CDLL(None).mprotect(ctypes.c_void_p(end), ctypes.c_size_t(mmap.PAGESIZE), 0)
    ctypes.memmove(end - size, data, len(data))
    return end - size


def run_on_cpu(arguments: list[Any], tensors: list[Any]) -> None:
    starts = {x["file"]: before_forbidden_page((FOLDER / x["file"]).read_bytes()) for x in tensors}
    for x in tensors:
        x["address"] = starts[x["file"]] + x["offset"] * x["size"]
    (FOLDER / "tensors.gdb").write_text("".join(macro(x, x["address"]) for x in tensors))
    words = [x["address"] if isinstance(x, dict) else x for x in arguments]
    library = ctypes.CDLL(str(FOLDER / "kernel.so"), os.RTLD_LAZY)
    library.kernel(*(ctypes.c_double(x) if type(x) is float else ctypes.c_int64(x) for x in words))


def run_on_gpu(name: str, arguments: list[Any], tensors: list[Any]) -> None:
    """cuda-gdb has no type for halves, so it is shown copies in f32 of what the kernel gets."""
    os.environ |= {"DISABLE_PTXAS_OPT": "1", "TRITON_DISABLE_LINE_INFO": "0"}
    os.environ["TRITON_CACHE_DIR"] = str(FOLDER / "triton")
    torch = importlib.import_module("torch")
    files = {x["file"]: bytearray((FOLDER / x["file"]).read_bytes() or b"\0") for x in tensors}
    storages = {k: torch.frombuffer(x, dtype=torch.uint8).cuda() for k, x in files.items()}
    macros = []
    for x in tensors:
        dtype = getattr(torch, x["torch_dtype"].removeprefix("torch."))
        x["flat"] = storages[x["file"]].view(dtype)[x["offset"] :]
        x["shown"] = x["flat"].float() if dtype.is_floating_point and x["size"] < 4 else x["flat"]
        copy = {"dtype": "f32", "title": f"a copy from before the launch of {x['dtype']}"}
        entry = x if x["shown"] is x["flat"] else x | copy
        macros.append(macro(entry, x["shown"].data_ptr(), "@global "))
    (FOLDER / "tensors.gdb").write_text("".join(macros))
    module = importlib.import_module(name)
    kernel = next(x for x in vars(module).values() if hasattr(x, "launchers"))
    kernel.configs = kernel.configs[:1]  # or each would be timed first
    given = [x["flat"] if isinstance(x, dict) else x for x in arguments]
    kernel.run(*given, stream=torch.cuda.current_stream().cuda_stream)
    torch.cuda.synchronize()


def main() -> None:
    launch = json.loads((FOLDER / "launch.json").read_text())
    tensors = [x for x in launch["arguments"] if isinstance(x, dict)]
    if launch["is_triton"]:
        run_on_gpu(launch["kernel"], launch["arguments"], tensors)
    else:
        run_on_cpu(launch["arguments"], tensors)


if __name__ == "__main__":
    main()
