"""The dumps that PyTorch writes: fx_graph_runnable.py, minifier_launcher.py and repro.py."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from ...dtypes import DTYPES
from .. import settings
from ..tensors import dtype_name
from .capture import Capture, active_autocast


class _Reader:
    """What a dump's load_args calls to make each input."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = folders
        self.args: list[Any] = []
        self.missing = 0

    def storage(
        self, key: str | None, nbytes: int, device: Any = None, dtype_hint: Any = None
    ) -> Any:
        for folder in self.folders if key else []:
            path = folder / "storages" / str(key)
            if path.is_file():
                stored = torch.load(path, map_location="cpu", weights_only=True)
                return (
                    torch.empty(0, dtype=torch.uint8)
                    .set_(stored.untyped())
                    .to(device)
                    .untyped_storage()
                )
        self.missing += key is not None
        dtype = dtype_hint or torch.float32
        count, own = int(nbytes) // dtype.itemsize, DTYPES[dtype_name(dtype)]
        if own.is_packed:
            data = torch.randint(256, [count], dtype=torch.uint8)
        elif own.is_minifloat:
            data = torch.randn(count).to(dtype)
        else:
            make = torch.randn if dtype.is_floating_point or dtype.is_complex else torch.zeros
            data = make(count, dtype=dtype)
        return data.to(device).untyped_storage()

    def tensor(self, storage: Any, shape: Any, stride: Any = None, **details: Any) -> torch.Tensor:
        tensor = torch.empty(0, dtype=details.get("dtype") or torch.float32, device=storage.device)
        strides = stride or torch.empty(shape, device="meta").stride()
        tensor.set_(storage, details.get("storage_offset") or 0, shape, strides)
        tensor = tensor.conj() if details.get("conj") else tensor
        tensor = torch._neg_view(tensor) if details.get("neg") else tensor
        self.args.append(tensor)
        return tensor

    def symint(self, value: Any, **details: Any) -> Any:
        self.args.append(value)
        return value

    def const(self, *details: Any) -> None:
        self.args.append(None)

    unsupported = generator = opaque = const


def _has_symbol(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.Name) for inner in ast.walk(node))


def _written_symbols(source: str) -> list[set[int]]:
    """For each input, the dims that the dump's text gives as expressions of symbols."""
    calls = [
        node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call)
        and re.fullmatch(r"reader\.(?!storage)\w+", ast.unparse(node.func))
    ]
    shapes = [
        call.args[1] if len(call.args) > 1 else None
        for call in sorted(calls, key=lambda c: c.lineno)
    ]
    return [
        {dim for dim, size in enumerate(getattr(shape, "elts", [])) if _has_symbol(size)}
        for shape in shapes
    ]


def _dynamic_dims(inputs: Sequence[Any], source: str) -> list[set[int]]:
    """Where the text has only numbers, multiples of the integer inputs count as symbolic."""
    written = _written_symbols(source)
    sizes = {value for value in inputs if type(value) is int and value > 1}

    def dims(place: int, value: Any) -> set[int]:
        if not isinstance(value, torch.Tensor):
            return {0} if type(value) is int else set()
        if any(written) and len(written) == len(inputs):
            return written[place]
        return {
            dim for dim, size in enumerate(value.shape) if any(size % own == 0 for own in sizes)
        }

    return [dims(*pair) for pair in enumerate(inputs)]


def capture_dump(path: Path, module: Any, load_args: Any, keywords: Mapping[str, Any]) -> Capture:
    # The folder that a dump names is on the machine that wrote it.
    folders = [
        path.parent / "checkpoints",
        path.parent,
        Path(keywords.get("save_dir") or path.parent),
    ]
    reader = _Reader(folders)
    load_args(reader)
    source = path.read_text(errors="replace")
    dynamic = _dynamic_dims(reader.args, source)
    options, lost = settings.in_effect({})
    names, notes = list(inspect.signature(module.forward).parameters), []
    for name, value in zip(names, reader.args):
        if isinstance(value, torch.Tensor) and (value.is_conj() or value.is_neg()):
            lost[f"the conj or neg bit of {name}"] = "the graph has a copy with the values it means"
    if reader.missing:
        notes.append(f"{reader.missing} inputs are not in {folders[0]}, so they get random data")
    return Capture(
        function=module,
        inputs=reader.args,
        names=names,
        label=path.name,
        dynamic=dynamic,
        has_symbols=any(dynamic) or any(word in source for word in ("_scalar_dense", "nonzero")),
        options=options,
        notes=notes,
        lost=lost,
        autocast={"cuda": torch.float16} if keywords.get("autocast") else active_autocast(),
    )
