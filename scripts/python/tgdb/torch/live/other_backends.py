"""Backends of torch.compile other than Inductor: their names, and what they do as they compile."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from ...live.link import link
from .context import Call, aside
from .originals import checksum


def name_of(backend: Any) -> str:
    """The name `eager` is kept for PyTorch's own, which leaves the graph as it is."""
    function = getattr(backend, "compiler_fn", backend)
    function = getattr(function, "func", function)
    name = getattr(backend, "compiler_name", "")
    if not name.isidentifier():
        name = getattr(function, "__name__", type(function).__name__)
    home = getattr(function, "__module__", "")
    return f"{home}.eager" if name == "eager" and not home.startswith("torch.") else name


def _checksums(examples: Sequence[Any]) -> dict[int, torch.Tensor]:
    return {
        place: checksum(x)
        for place, x in enumerate(examples)
        if type(x) in (torch.Tensor, torch.nn.Parameter)
        and x.layout == torch.strided
        and not x.is_meta
        and torch._C._has_storage(x)
    }


@contextlib.contextmanager
def leaving_inputs_alone(call: Call, examples: Sequence[Any]) -> Iterator[None]:
    """The block compiles. Its examples are the program's real tensors, and the call is judged on
    what they hold afterwards, so nothing else would show a write to them."""
    before = aside(lambda: _checksums(examples))
    yield
    after = aside(lambda: _checksums(examples))
    for place in [k for k, old in before.items() if not torch.equal(old.cpu(), after[k].cpu())][:1]:
        x = examples[place]
        what = "parameter" if isinstance(x, torch.nn.Parameter) else "input"
        note = f"as it compiles, it writes to the program's {what} of shape {list(x.shape)}"
        key = f"the compile of {call.function} at {call.source}"
        link().tell({"event": "mismatch", "site": call.site(), "mismatch": note, "key": key})
