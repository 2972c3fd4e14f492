"""torch.export's .pt2 archives.

torch.export.load unpickles, evaluates strings and loads shared libraries, so this reads the
archive's JSON and raw tensors itself. What is pickled is read only with weights_only.
"""

from __future__ import annotations

import io
import json
import math
import operator
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch._export.serde.schema import ScalarType

from ...errors import InputError, UnavailableError, headline
from ..tensors import leaves
from .capture import Capture
from .spelling import NAMESPACES, SCALAR_OPS, register

# Where the archive's schema has other names than PyTorch.
_OLD_DTYPE_NAMES = {"byte": "uint8", "char": "int8"}
_FORMATS = {1: "contiguous_format", 2: "channels_last", 3: "channels_last_3d", 4: "preserve_format"}
_PYTHON_OPS = {op.__name__: op for op in (*SCALAR_OPS, operator.pos, math.trunc)}
_CONTROL_FLOW = {
    "cond",
    "switch",
    "while_loop",
    "scan",
    "associative_scan",
    "map_impl",
    "invoke_subgraph",
}
_TOUCHES_FILES = ("from_file", "save", "load")


def _only(union: Mapping[str, Any]) -> tuple[str, Any]:
    return next(iter(union.items()))


def _dtype(number: int) -> torch.dtype:
    word = {own.value: own.name.lower() for own in ScalarType}.get(number, "")
    word = _OLD_DTYPE_NAMES.get(word, word.replace("complex", "c"))
    for name, dtype in vars(torch).items():
        if isinstance(dtype, torch.dtype) and name.replace("_", "") == word:
            return dtype
    raise UnavailableError(f"tgdb lacks the dtype that the archive numbers {number}")


class _Archive:
    def __init__(self, path: Path) -> None:
        self.zip = zipfile.ZipFile(path)
        self.members = {name.partition("/")[2]: name for name in self.zip.namelist()}
        models = sorted(name for name in self.members if name.startswith("models/"))
        if not models:
            raise InputError(f"{path} holds no exported program; save it with torch.export.save")
        self.name = Path(models[0]).stem
        self.program = json.loads(self.read(models[0]))

    def read(self, member: str) -> bytes:
        return self.zip.read(self.members[member])

    def unpickled(self, member: str) -> Any:
        return torch.load(io.BytesIO(self.read(member)), map_location="cpu", weights_only=True)

    def tensors(self, kind: str) -> dict[str, torch.Tensor]:
        if f"data/{kind}/{self.name}.pt" in self.members:
            return dict(self.unpickled(f"data/{kind}/{self.name}.pt"))
        entries = json.loads(self.read(f"data/{kind}/{self.name}_{kind}_config.json"))["config"]
        memories: dict[str, torch.Tensor] = {}

        def load(entry: Mapping[str, Any]) -> Any:
            member, meta = f"data/{kind}/{entry['path_name']}", entry["tensor_meta"]
            if entry["use_pickle"]:
                return self.unpickled(member)
            if member not in memories:
                raw = bytearray(self.read(member)) or bytearray(16)
                memories[member] = torch.frombuffer(raw, dtype=torch.uint8)
            sizes, strides = (
                [size["as_int"] for size in meta[key]] for key in ("sizes", "strides")
            )
            typed = memories[member].view(_dtype(meta["dtype"]))
            return typed.as_strided(sizes, strides, meta["storage_offset"]["as_int"])

        return {name: load(entry) for name, entry in entries.items()}


def _argument(union: Mapping[str, Any], values: Mapping[str, Any]) -> Any:
    kind, given = _only(union)
    if kind in ("as_tensor", "as_name"):
        return values[given["name"] if kind == "as_tensor" else given]
    if kind == "as_tensors":
        return [values[item["name"]] for item in given]
    if kind in ("as_sym_int", "as_sym_float", "as_sym_bool", "as_optional_tensor"):
        return _argument(given, values)
    if kind in ("as_sym_ints", "as_sym_floats", "as_sym_bools", "as_optional_tensors"):
        return [_argument(item, values) for item in given]
    conversions: dict[str, Callable[[Any], Any]] = {
        "as_none": lambda _: None,
        "as_float": float,
        "as_floats": lambda numbers: [float(number) for number in numbers],
        "as_complex": lambda parts: complex(parts["real"], parts["imag"]),
        "as_scalar_type": _dtype,
        "as_memory_format": lambda number: getattr(torch, _FORMATS[number]),
        "as_device": lambda _: torch.device("cpu"),
        "as_layout": lambda _: torch.strided,
        "as_graph": lambda inner: lambda *inputs: _evaluate(inner["graph"], inputs),
    }
    if kind not in conversions and kind.removesuffix("s") not in ("as_int", "as_bool", "as_string"):
        raise UnavailableError(f"tgdb cannot read an argument {kind} in the archive")
    return conversions[kind](given) if kind in conversions else given


def _with_autocast(
    device: str, dtype: Any, is_on: bool, caches: Any, body: Any, *inputs: Any
) -> Any:
    with torch.autocast("cpu", dtype, is_on):
        return body(*inputs)


def _function(target: str) -> Any:
    *path, last = target.split(".")
    if last == "wrap_with_set_grad_enabled":
        return lambda is_on, body, *inputs: body(*inputs)
    if last == "wrap_with_autocast":
        return _with_autocast
    if path == ["torch", "ops", "higher_order"] and last in _CONTROL_FLOW:
        return getattr(torch.ops.higher_order, last)
    if path[:2] != ["torch", "ops"] and last in _PYTHON_OPS:
        return _PYTHON_OPS[last]
    is_own = len(path) == 4 and path[:2] == ["torch", "ops"] and path[2] in NAMESPACES
    is_loaded = len(path) == 4 and torch._library.custom_ops.OPDEFS.get(f"{path[2]}::{path[3]}")
    op = None
    if is_own:
        register(path[2])
    if (is_own or is_loaded) and path[3] not in _TOUCHES_FILES:
        op = getattr(getattr(getattr(torch.ops, path[2]), path[3], None), last, None)
    if not isinstance(op, torch._ops.OpOverload):
        raise UnavailableError(f"tgdb cannot run {target}; a custom op needs --load-python FILE")
    return op


def _names_in(union: Mapping[str, Any]) -> list[str | None]:
    kind, given = _only(union)
    items = given if isinstance(given, list) and kind.endswith("s") else [given]
    return [
        item.get("name") or item.get("as_name") if isinstance(item, dict) else None
        for item in items
    ]


def _call(function: Any, given: Sequence[tuple[str, Any]]) -> Any:
    """The archive names every argument, but `self` can be passed only by position."""
    if not isinstance(function, torch._ops.OpOverload):
        return function(*(value for _, value in given))
    keywords, positional = dict(given), []
    for parameter in function._schema.arguments:
        if parameter.kwarg_only or parameter.name not in keywords:
            break
        positional.append(keywords.pop(parameter.name))
    return function(*positional, **keywords)


def _evaluate(graph: Mapping[str, Any], inputs: Sequence[Any]) -> list[Any]:
    values = {
        name: value for item, value in zip(graph["inputs"], inputs) if (name := _names_in(item)[0])
    }
    for node in graph["nodes"]:
        given = [(item["name"], _argument(item["arg"], values)) for item in node["inputs"]]
        result = _call(_function(node["target"]), given)
        names = [name for output in node["outputs"] for name in _names_in(output)]
        values |= {name: value for name, value in zip(names, leaves(result)) if name}
    return [_argument(output, values) for output in graph["outputs"]]


def _inputs(archive: _Archive, specs: Sequence[Mapping[str, Any]]) -> list[Any]:
    state = archive.tensors("weights") | archive.tensors("constants")
    sample = f"data/sample_inputs/{archive.name}.pt"
    if sample not in archive.members or not archive.read(sample):
        raise InputError("the archive holds no example inputs; export it again with them")
    given = iter(leaves(archive.unpickled(sample)))
    inputs = []
    for spec in specs:
        kind, details = _only(spec)
        key = details.get(f"{kind}_name")
        if key is None and kind not in ("user_input", "constant_input"):
            raise UnavailableError(f"tgdb cannot read an input of kind {kind} in the archive")
        inputs.append(next(given) if key is None else state[key].detach())
    return inputs


def _capture(path: Path) -> Capture:
    archive = _Archive(path)
    module = archive.program["graph_module"]
    graph = module["graph"]
    names = [_names_in(item)[0] or "constant" for item in graph["inputs"]]
    types = [graph["tensor_values"].get(name, {"sizes": []}) for name in names]
    return Capture(
        function=lambda *inputs: _evaluate(graph, inputs),
        inputs=_inputs(archive, module["signature"]["input_specs"]),
        names=names,
        label=path.name,
        dynamic=[
            {dim for dim, size in enumerate(own["sizes"]) if "as_expr" in size} for own in types
        ],
        has_symbols=bool(archive.program.get("range_constraints") or graph.get("sym_float_values")),
    )


def capture_exported(path: Path) -> Capture:
    try:
        return _capture(path)
    except (InputError, UnavailableError):
        raise
    except Exception as error:
        raise InputError(
            f"cannot safely read {path} as a .pt2 archive: {headline(error)}"
        ) from error
