"""Standing between the dispatcher and an op's own kernel, whether Python or C++ calls it.

A dispatch mode would see the same, but Dynamo and many of ATen's ops act otherwise under one.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import torch

_KEY = torch._C.DispatchKey.BackendSelect  # the last before the devices', and hardly ever taken
_BELOW = torch._C._dispatch_keyset_full_after(_KEY)

# Gets the op, what runs its kernel, and its arguments.
Handler = Callable[[Any, Callable[[], Any], tuple[Any, ...], dict[str, Any]], Any]


def ops_in(namespace: str) -> list[Any]:
    names = [x for x in torch._C._dispatch_get_all_op_names() if x.startswith(f"{namespace}::")]
    paths = [x.replace("::", ".") + ".default" * ("." not in x) for x in names]
    return [operator.attrgetter(path)(torch.ops) for path in paths]


def _through(handler: Handler, op: Any, keys: Any, /, *args: Any, **keywords: Any) -> Any:
    return handler(op, lambda: op.redispatch(keys & _BELOW, *args, **keywords), args, keywords)


def intercept(namespace: str, ops: Iterable[Any], handler: Handler) -> Any:
    """Lasts as long as the library that it gives. An op that picks its own device is left out."""
    library = torch.library.Library(namespace, "IMPL")
    for op in ops:
        if not torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), _KEY):
            kernel = functools.partial(_through, handler, op)
            library.impl(op, kernel, _KEY.name, with_keyset=True)
    return library
