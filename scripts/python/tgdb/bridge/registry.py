"""The adapters of compilers and file formats, by the names that tgdb knows them by."""

import functools
import gc
import importlib
import runpy
import sys
from pathlib import Path
from typing import Any

from ..errors import InputError, UnavailableError, headline, last_frames, require
from ..target import Target

_TORCH = {"torch": "torch"}
_IREE = {"iree.compiler": "iree-base-compiler", "iree.runtime": "iree-base-runtime"}
# By name: its module and class, and the modules that it needs, each with its package.
_BUILT_IN: dict[str, tuple[str, str, dict[str, str]]] = {
    "eager": ("torch.eager", "Eager", _TORCH),
    "inductor": ("torch.inductor.target", "Inductor", _TORCH),
    "pytorch": ("torch.files", "PyTorchFiles", _TORCH),
    "torch-mlir": ("mlir.torch_mlir", "TorchMlir", {"torch_mlir": "torch-mlir"}),
    "iree": ("mlir.iree", "Iree", _IREE),
    "onnxruntime": ("onnx.runtime", "OnnxRuntime", {"onnx": "onnx", "onnxruntime": "onnxruntime"}),
    "xla": ("jax.target", "Xla", {"jax": "jax"}),
    "stablehlo": ("stablehlo.files", "StableHloFiles", {"jax": "jax"}),
    "onnx": ("onnx.files", "OnnxFiles", {"onnx": "onnx"}),
    "nvfuser": ("nvfuser.export", "NvfuserScripts", {"numpy": "numpy"}),
}


def _import_for_good(name: str) -> Any:
    """What an import makes stays, and looking for garbage in PyTorch's is a fifth of its time."""
    if name not in sys.modules:
        gc.disable()
        try:
            importlib.import_module(name)
            gc.freeze()
        finally:
            gc.enable()
    return sys.modules[name]


@functools.cache
def _built_in(name: str) -> Any:
    kind, _, variant = name.partition(":")
    module, class_name, needs = _BUILT_IN[kind]
    title = "PyTorch" if needs is _TORCH else kind
    require(title, needs)
    try:
        adapter = getattr(_import_for_good(f"tgdb.{module}"), class_name)()
    except (ImportError, OSError, SyntaxError, AttributeError) as error:
        raise UnavailableError(
            f"the {title} of {sys.executable} does not work with tgdb ({error}); install it with "
            f"`pip install {' '.join(needs.values())}`, or name another Python in TGDB_PYTHON"
        ) from error
    adapter.variant = variant
    return adapter


@functools.cache
def _users_own(path: Path, changed_at: int) -> Target:
    """The time is part of the key, so that an edit counts at the prompt."""
    require("NumPy", {"numpy": "numpy"})
    sys.path.insert(0, str(path.parent))
    try:
        defined = runpy.run_path(str(path), run_name=path.stem).values()
        kinds = [x for x in defined if isinstance(x, type) and x.__module__ == path.stem]
        targets = [kind for kind in kinds if issubclass(kind, Target)]
        if targets:
            return targets[-1]()
    except Exception as error:
        raise InputError(f"{path.name} raises {headline(error)}\n{last_frames(error)}") from error
    raise InputError(f"{path.name} defines no subclass of tgdb.target.Target")


def find(name: str) -> Any:
    kind, _, file = name.partition(":")
    if kind != "python":
        return _built_in(name)
    path = Path(file).resolve()
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"write python:FILE.py, with a file that exists, not '{name}'")
    return _users_own(path, path.stat().st_mtime_ns)
