"""The options of a graph: arguments of torch.compile, and PyTorch's settings.

A bare name is a setting of Inductor, and `dynamo.` or `functorch.` marks the others. Graphs come
from strangers, so nothing is accepted that names a file or a program, or that writes files.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import importlib
import importlib.util
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import torch

from ..errors import InputError
from . import backends

MODULES = {
    "dynamo.": "torch._dynamo.config",
    "functorch.": "torch._functorch.config",
    "": "torch._inductor.config",
}
COMPILE_ARGUMENTS = ("dynamic", "mode", "fullgraph")
MATMUL_PRECISION = "float32_matmul_precision"
DETERMINISTIC = "deterministic_algorithms"
WARN_ONLY = "warn_only"  # its third value: an op that has no deterministic form still runs
CUDNN_TF32 = "cudnn_allow_tf32"  # never imported: PyTorch's default would blunt every verdict

# Of no bearing on results, or able to touch things outside the process.
_IGNORED = re.compile(
    r"(^|[._])(debug|trace|dir|path|cache[sd]?|profile[rd]?|profiling|log|logs|dump|save|repro|"
    r"remote|worker|verbose|provenance|aot_inductor|suppress_errors|compile_threads|"
    r"recompile_limit|benchmark_harness|hooks)([._]|$)|^dynamo\.disable$"
)
# Collections that PyTorch and libraries add to as they are imported.
_BOOKKEEPING = re.compile(r"^dynamo\.(_|.*(functions|methods|subclasses|ignorelist|allowlist)$)")
_TAKES_WORDS = re.compile(
    rf"^(mode|{MATMUL_PRECISION}|(cpu|cuda)_backend|max_autotune_\w+_(backends|search_space)|"
    r"(cpp|triton)\.inject_\w+|cpp\.enable_floating_point_contract_flag|disabled_passes)$"
)


def is_harmless(name: str, value: Any) -> bool:
    if isinstance(value, str) and name == DETERMINISTIC:
        return value == WARN_ONLY
    if isinstance(value, str):
        return bool(_TAKES_WORDS.match(name) and re.fullmatch(r"[\w,-]*", value, re.ASCII))
    return not _IGNORED.search(name) and (value is None or isinstance(value, (bool, int, float)))


def _values_of(module: Any) -> dict[str, Any]:
    names = getattr(module, "_config", {})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # reading a deprecated setting warns
        values = {name: getattr(module, name, None) for name in names}
    return {
        name: copy.copy(value) if isinstance(value, (list, dict, set)) else value
        for name, value in values.items()
    }


def _matmul_precision() -> str:
    """torch.get_float32_matmul_precision raises once a script has set an `fp32_precision`."""
    chosen = [backends.read(f"{name}.matmul.fp32_precision") for name in ("cuda", "mkldnn")]
    return "medium" if "bf16" in chosen else "high" if "tf32" in chosen else "highest"


def current() -> dict[str, Any]:
    """Every setting, as it is now."""
    values = {
        prefix + name: value
        for prefix, module in MODULES.items()
        for name, value in _values_of(importlib.import_module(module)).items()
    }
    values[MATMUL_PRECISION] = _matmul_precision()
    values[DETERMINISTIC] = torch.are_deterministic_algorithms_enabled() and (
        WARN_ONLY if torch.is_deterministic_algorithms_warn_only_enabled() else True
    )
    return values


def _from_fresh_modules() -> dict[str, Any]:
    """The settings as a new process with this environment would start with."""
    values: dict[str, Any] = {}
    for prefix, name in MODULES.items():
        spec = importlib.util.spec_from_file_location(
            f"{name}_fresh", importlib.import_module(name).__file__
        )
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        with contextlib.suppress(Exception):
            spec.loader.exec_module(module)
            values |= {prefix + key: value for key, value in _values_of(module).items()}
        del sys.modules[spec.name]
    return values


def _torch_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("TORCH")}


@functools.cache
def defaults() -> dict[str, Any]:
    """The settings of a process whose environment says nothing."""
    hidden = _torch_variables()
    for name in hidden:
        del os.environ[name]
    try:
        return {MATMUL_PRECISION: "highest", DETERMINISTIC: False} | _from_fresh_modules()
    finally:
        os.environ.update(hidden)


def _comparable(value: Any) -> Any:
    """Each run of a module of settings makes its functions anew, so those go by name."""
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        items = [_comparable(item) for item in value]
        return items if isinstance(value, (list, tuple)) else sorted(items, key=repr)
    if value is None or isinstance(value, (bool, int, float, str, torch.dtype)):
        return value
    return getattr(value, "__qualname__", type(value).__qualname__)


def _differing(values: Mapping[str, Any]) -> dict[str, Any]:
    known = defaults()
    return {
        name: value
        for name, value in values.items()
        if name in known and not _IGNORED.search(name) and not _BOOKKEEPING.search(name)
        if _comparable(value) != _comparable(known[name])
    }


def _given(compile_keywords: Mapping[str, Any]) -> dict[str, Any]:
    options = compile_keywords.get("options") or {}
    return {name.replace("-", "_"): value for name, value in options.items()}


def unsaved(compile_keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of a compile that starts now, as far as a graph cannot hold them."""
    chosen = _differing(current()) | _given(compile_keywords)
    return {k: v for k, v in chosen.items() if not is_harmless(k, v) and not _IGNORED.search(k)}


def in_effect(compile_keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The options to save with a graph that is compiled now; and what cannot be saved, and why."""
    chosen = _differing(_from_fresh_modules()) | _differing(current()) | _given(compile_keywords)
    for name in COMPILE_ARGUMENTS:
        if compile_keywords.get(name) not in (None, "default"):
            chosen[name] = compile_keywords[name]
    kept = {name: value for name, value in chosen.items() if is_harmless(name, value)}
    lost = [name for name in chosen if name not in kept and not _IGNORED.search(name)]
    lost += ["backend"] * (compile_keywords.get("backend", "inductor") != "inductor")
    return kept, {f"the setting {name}": "it cannot be saved in a graph" for name in lost}


def _split(name: str) -> tuple[str, str]:
    prefix = next(prefix for prefix in MODULES if name.startswith(prefix))
    return MODULES[prefix], name[len(prefix) :]


def path_of(name: str) -> str:
    """The setting as a script spells it."""
    return ".".join(_split(name))


def _assign(name: str, value: Any) -> None:
    if name == MATMUL_PRECISION:
        torch.set_float32_matmul_precision(value)
    elif name == CUDNN_TF32:
        torch.backends.cudnn.allow_tf32 = value
    elif name == DETERMINISTIC:
        torch.use_deterministic_algorithms(bool(value), warn_only=value == WARN_ONLY)
    else:
        module, own = _split(name)
        setattr(importlib.import_module(module), own, value)


def of_compiler() -> dict[str, Any]:
    """Those that are not at their defaults, and that do not change eager too."""
    chosen = _differing(current())
    return {name: chosen[name] for name in chosen.keys() - {MATMUL_PRECISION, DETERMINISTIC}}


def assign_all(values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        _assign(name, value)


@contextlib.contextmanager
def restored() -> Iterator[None]:
    """Undoes whatever the block does to the settings."""
    before = current()
    with backends.restored():
        try:
            yield
        finally:
            for name, value in current().items():
                if name in before and value is not before[name] and value != before[name]:
                    _assign(name, before[name])


@contextlib.contextmanager
def applied(options: Mapping[str, Any], unchecked: dict[str, str]) -> Iterator[dict[str, Any]]:
    """Puts a graph's options into effect, and gives the keywords for torch.compile."""
    known, keywords = current() | {CUDNN_TF32: False}, {}
    changed = [name for name in options if name in known]
    for name, value in options.items():
        if not is_harmless(name, value):
            raise InputError(f"the option {name} = {value!r} is not one that a graph may set")
        if name in COMPILE_ARGUMENTS:
            keywords[name] = value
        elif name not in known:
            unchecked[f"the setting {name}"] = f"PyTorch {torch.__version__} has no such setting"
    with backends.restored():
        try:
            for name in changed:
                _assign(name, options[name])
            yield keywords
        finally:
            for name in changed:
                _assign(name, known[name])


def product_error(precisions: Iterable[Any]) -> float:
    """Of each term, for some `fp32_precision`s: TF32 cuts each factor to 11 bits, and bf16 to 8."""
    errors = {"tf32": float.fromhex("0x1.02p-9"), "bf16": float.fromhex("0x1.02p-6")}
    return max(errors.get(precision, 0) for precision in precisions)
