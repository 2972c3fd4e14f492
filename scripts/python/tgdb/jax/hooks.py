"""Where tgdb steps into JAX. All these names are private to it."""

from __future__ import annotations

import functools

from ..live.startup import after_import, wrap

# The module, the attribute in it, and the function that takes the original and its arguments.
_WRAPPED = (
    ("_src.compiler", "compile_or_get_cached", "observer.compiled"),
    ("_src.interpreters.pxla", "ExecuteReplicated.__call__", "observer.called"),
    ("_src.interpreters.pxla", "MeshExecutable.create_cpp_call", "observer.without_shortcut"),
    ("_src.pjit", "_get_fastpath_data", "observer.without_shortcut"),
)


def install() -> None:
    for module, attribute, handler in _WRAPPED:
        after_import(
            f"jax.{module}", functools.partial(wrap, "JAX", attribute, f"{__package__}.{handler}")
        )
