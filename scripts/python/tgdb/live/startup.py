"""Runs as the `sitecustomize` of every Python process of an observed program.

It imports no framework. Each hook waits until the program imports the module that it belongs to.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import importlib.machinery
import importlib.util
import mmap
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

Hook = Callable[[Any], object]


class _AfterImport:
    """A finder that lets the others find a module, and calls a hook once that has been run."""

    def __init__(self) -> None:
        self.hooks: dict[str, list[Hook]] = {}

    def add(self, name: str, hook: Hook) -> None:
        if name in sys.modules:
            hook(sys.modules[name])
        else:
            self.hooks.setdefault(name, []).append(hook)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.hooks:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            run = spec.loader.exec_module

            def run_and_hook(module: ModuleType) -> None:
                run(module)
                for hook in self.hooks.pop(module.__name__, []):
                    hook(module)

            spec.loader.exec_module = run_and_hook  # type: ignore[method-assign]
        return spec


_finder = _AfterImport()
after_import = _finder.add


def _tell_unseen(why: str) -> None:
    importlib.import_module("tgdb.live.link").link().tell_unchecked("the compiled calls", why)


def wrap(
    framework: str,
    attribute: str,
    handler: str,
    module: Any,
    skips: Callable[[Any], bool] | None = None,
) -> None:
    """Puts a function of tgdb's around one of the module's. That gets the original and its
    arguments, and is imported when it first runs."""
    *path, name = attribute.split(".")
    try:
        owner = functools.reduce(getattr, path, module)
        original = getattr(owner, name)
    except AttributeError:
        _tell_unseen(f"this {framework} has no {attribute} to watch")
        return
    home, function = handler.rsplit(".", 1)

    @functools.wraps(original)
    def wrapper(*args: Any, **keywords: Any) -> Any:
        if skips and skips(args):
            return original(*args, **keywords)
        try:
            handle = getattr(importlib.import_module(home), function)
        except (ImportError, AttributeError) as error:
            _tell_unseen(f"tgdb does not work with this {framework}: {error}")
            return original(*args, **keywords)
        return handle(original, *args, **keywords)

    setattr(owner, name, wrapper)


def _run_hidden_sitecustomize(own_folder: str) -> None:
    path = [entry for entry in sys.path if entry != own_folder]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", path)
    if spec and spec.loader:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


def _mark_as_seen() -> None:
    """tgdb looks for this mapping, which a fork keeps and an exec drops."""
    with Path(os.environ["TGDB_OBSERVER"], "settings.json").open("rb") as file:
        mark = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(mark))  # so that it outlasts Python's shutdown


@functools.cache
def install_hooks() -> None:
    sys.meta_path.insert(0, _finder)
    for hooks in ("tgdb.torch.live.hooks", "tgdb.jax.hooks"):
        importlib.import_module(hooks).install()


def start(own_folder: str) -> None:
    if "TGDB_OBSERVER" in os.environ:
        _mark_as_seen()
        if not importlib.import_module("tgdb.live.link").settings().is_paused:
            install_hooks()
    _run_hidden_sitecustomize(own_folder)
