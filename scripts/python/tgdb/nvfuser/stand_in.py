"""The modules that a script imports in place of nvFuser's, and what a pasted script lacks."""

from __future__ import annotations

import contextlib
import inspect
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from ..errors import InputError, UnavailableError
from ..torch.tensors import dtype_name
from .definition import DirectFusionDefinition, Fusion, FusionDefinition, Session
from .dtypes import DataType, dtype_of_number
from .record import Handle, Place, Record, Scalar, Tensor, Vector
from .seeding import seeded_inputs
from .terms import torch_dtype
from .translate import checked_inputs

_PACKAGES = ["nvfuser", "nvfuser_direct", "torch._C._nvfuser"]
_SUBMODULES = ["_C", "_C_DIRECT", "pytorch_utils"]


class _Ignored:
    """For caches and switches, which change no result."""

    def __call__(self, *args: Any, **keywords: Any) -> _Ignored:
        return self

    def __getattr__(self, name: str) -> _Ignored:
        if name.startswith("_"):
            raise AttributeError(name)
        return self


def _dtype_for(dtype: Any) -> DataType:
    is_torchs = isinstance(dtype, torch.dtype)
    return DataType(dtype_name(dtype) if is_torchs else dtype_of_number(dtype()))


def _members() -> dict[str, Any]:
    members: dict[str, Any] = {
        x.__name__: x for x in (Fusion, FusionDefinition, DataType, Scalar, Tensor, Vector)
    }
    members |= {"TensorView": Tensor, "Val": Handle}
    ignored = ["FusionCache", "SchedulerType", "ParallelType", "MemoryType", "LoadStoreOpType"]
    ignored += ["enable_automatic_serialization", "disable_automatic_serialization"]
    return (
        members
        | dict.fromkeys(ignored, _Ignored())
        | {
            "torch_dtype_to_nvfuser_dtype": _dtype_for,
            "python_scalar_to_nvfuser_dtype": lambda number: _dtype_for(type(number)),
            "nvfuser_dtype_to_torch_dtype": lambda dtype: torch_dtype(dtype.value),
            "version": lambda: "0.2.35",
            "__version__": "0.2.35",
        }
    )


def _modules() -> dict[str, types.ModuleType]:
    modules = {}
    for package in _PACKAGES:
        for name in [package, *(f"{package}.{inner}" for inner in _SUBMODULES)]:
            modules[name] = types.ModuleType(name)
            vars(modules[name]).update(_members())
            if package == "nvfuser_direct":
                vars(modules[name])["FusionDefinition"] = DirectFusionDefinition
        vars(modules[package]).update({x: modules[f"{package}.{x}"] for x in _SUBMODULES})
    return modules


@contextlib.contextmanager
def standing_in() -> Iterator[Session]:
    modules = _modules()
    real = {name: sys.modules[name] for name in modules if name in sys.modules}
    sys.modules.update(modules)
    Fusion.session = Session()
    try:
        yield Fusion.session
    finally:
        Fusion.session = Session()
        for name in modules:
            sys.modules.pop(name, None)
        sys.modules.update(real)


def missing_imports(path: Path) -> dict[str, Any]:
    """The names that a pasted definition takes for granted."""
    with contextlib.suppress(OSError):
        if any(word in path.read_bytes() for word in (b"FusionDefinition", b".add_output(")):
            known = {name: x for name, x in _members().items() if not name.startswith("_")}
            return known | {"torch": torch, "make_tensor": torch.testing.make_tensor}
    return {}


def _call_what_defines(namespace: dict[str, Any]) -> None:
    """Calls the script's functions of `fd`, or else its tests."""
    own = [x for x in namespace.values() if inspect.isfunction(x) and x.__globals__ is namespace]
    defining = [x for x in own if list(inspect.signature(x).parameters) == ["fd"]]
    tests = [x for x in own if x.__name__.startswith("test") and not x.__code__.co_argcount]
    for function in tests or defining:
        place = Place(function.__code__.co_filename, function.__code__.co_firstlineno)
        try:
            if tests:
                function()
                continue
            with namespace["FusionDefinition"]() as fd:
                Fusion.session.records[-1].place = place
                function(fd)
        except (InputError, UnavailableError):
            raise
        except Exception:
            with place.blamed(function.__name__):
                raise


def _fits(record: Record, inputs: Any) -> bool:
    with contextlib.suppress(InputError):
        checked_inputs(record, inputs)
        return True
    return False


def finish(session: Session, namespace: dict[str, Any]) -> list[str]:
    """Makes graphs of a script that has executed nothing. Gives notes for the user."""
    kinds = (FusionDefinition, DirectFusionDefinition)
    if not session.records and any(namespace.get("FusionDefinition") is own for own in kinds):
        _call_what_defines(namespace)
    notes = []
    for record in [] if session.graphs else session.records:
        if _fits(record, namespace.get("inputs")):
            session.add(record, namespace["inputs"])
            continue
        try:
            session.add(record, seeded_inputs(record))
        except InputError as error:
            if not any(-1 in x.shape for x in record.inputs) or not record.outputs:
                raise
            raise InputError(
                f"{error}\nThe script has no inputs, so its open sizes were guessed. "
                "Pass inputs to fd.execute."
            ) from error
        notes.append(f"{session.graphs[-1].label} is never executed: its inputs are seeded")
    return notes
