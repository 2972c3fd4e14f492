"""Where tgdb steps into JAX. All these names are private to it."""

from __future__ import annotations

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

from ..live.startup import after_import, wrap

# The module, the attribute in it, and the name of the handler, which takes the original and its
# arguments.
_WRAPPED = (
    ("jax._src.compiler", "compile_or_get_cached", "compiled"),
    ("jax._src.interpreters.pxla", "ExecuteReplicated.__call__", "called"),
    ("jax._src.interpreters.pxla", "MeshExecutable.create_cpp_call", "without_shortcut"),
    ("jax._src.pjit", "_get_fastpath_data", "without_shortcut"),
)


def install() -> None:
    """For good, with the handlers in observer.py."""
    for module, attribute, handler in _WRAPPED:
        own = f"{__package__}.observer.{handler}"
        after_import(module, functools.partial(wrap, "JAX", attribute, own))


def _around(handler: Callable[..., Any], original: Any) -> Callable[..., Any]:
    return lambda *args, **keywords: handler(original, *args, **keywords)


@contextlib.contextmanager
def handled_by(**handlers: Callable[..., Any]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for module, attribute, handler in _WRAPPED:
            *path, name = attribute.split(".")
            owner = functools.reduce(getattr, path, importlib.import_module(module))
            original = getattr(owner, name)
            stack.callback(setattr, owner, name, original)
            setattr(owner, name, _around(handlers[handler], original))
        yield
