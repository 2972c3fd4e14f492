"""What a call returns, apart from its numbers. That can be wrong though each graph is right."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch
from torch.autograd import forward_ad
from torch.utils._python_dispatch import TorchDispatchMode

from .state import reachable

_OPEN_TO_CHANCE = {
    torch.Tag.data_dependent_output,
    torch.Tag.dynamic_output_shape,
    torch.Tag.nondeterministic_seeded,
}


def kind_of(tensor: torch.Tensor) -> str:
    text = f"a {tensor.dtype} tensor of shape {list(tensor.shape)}"
    return text + " that requires a gradient" * bool(tensor.requires_grad)


@dataclasses.dataclass
class Returned:
    """Its tensors, by path."""

    kinds: dict[str, str] = dataclasses.field(default_factory=dict)
    tangents: dict[str, torch.Tensor] = dataclasses.field(default_factory=dict)  # of forward mode

    @staticmethod
    def of(result: Any) -> Returned:
        own = Returned()
        for one in reachable({"result": result}):
            if torch.is_tensor(one.value) and one.is_users and not one.path.endswith(".grad"):
                own.kinds[one.path] = kind_of(one.value)
                if (tangent := forward_ad.unpack_dual(one.value).tangent) is not None:
                    own.tangents[one.path] = tangent.detach().clone()
        return own


class _TagWatcher(TorchDispatchMode):  # type: ignore[misc,unused-ignore]
    has_seen = False

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), keywords: Any = None) -> Any:
        self.has_seen |= bool(_OPEN_TO_CHANCE & set(op.tags))
        return op(*args, **(keywords or {}))


def reads_numbers(work: Callable[[], Any]) -> bool:
    """Could rounding, or other random numbers, change the shapes that it makes?"""
    with contextlib.ExitStack() as stack:
        readers = [
            stack.enter_context(mock.patch.object(torch.Tensor, name, side_effect=LookupError))
            for name in ("tolist", "numpy")
        ]
        watcher = stack.enter_context(_TagWatcher())
        try:
            work()
        except Exception:  # it cannot be followed to its end
            return True
    return watcher.has_seen or any(reader.called for reader in readers)
