"""Tensor subclasses that wrap plain tensors, as DTensor does. A graph is judged on those.

A flat list has the first plain tensor of each value in that value's place, and the rest at its end.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import is_traceable_wrapper_subclass


def is_wrapper(value: Any) -> bool:
    return bool(is_traceable_wrapper_subclass(value))


def _arrived(value: Any) -> Any:
    """The result of a collective that may still be under way is a plain tensor once it is there."""
    return value.trigger_wait() if type(value).__name__ == "AsyncCollectiveTensor" else value


def parts_of(value: Any, path: str = "") -> dict[str, Any]:
    """The plain tensors in it, by path; or else the value itself."""
    if not is_wrapper(value := _arrived(value)):
        return {path: value}
    parts: dict[str, Any] = {}
    for name in value.__tensor_flatten__()[0]:
        if torch.is_tensor(inner := getattr(value, name)):
            parts |= parts_of(inner, f"{path}.{name}")
    return parts


def first_part(value: Any) -> Any:
    return next(iter(parts_of(value).values()))


def flattened(values: Sequence[Any]) -> list[Any]:
    parts = [list(parts_of(value).values()) for value in values]
    return [*(own[0] for own in parts), *(part for own in parts for part in own[1:])]


def flat_names(names: Sequence[str], values: Sequence[Any]) -> list[str]:
    paths = [list(parts_of(value, name)) for name, value in zip(names, values)]
    return [*names, *(path for own in paths for path in own[1:])]


@dataclasses.dataclass
class Form:
    """All of a wrapper but its plain tensors."""

    kind: Any
    tensors: dict[str, Form | None]  # by attribute; None for a plain one
    objects: dict[str, Any]
    rest: tuple[Any, ...]  # of the arguments of __tensor_unflatten__

    def around(self, parts: Iterator[Any]) -> Any:
        inner = {k: form.around(parts) if form else next(parts) for k, form in self.tensors.items()}
        return self.kind.__tensor_unflatten__(inner | self.objects, *self.rest)


def form_of(value: Any) -> Form | None:
    if not is_wrapper(value := _arrived(value)):
        return None
    names, context = value.__tensor_flatten__()
    inner = {name: getattr(value, name) for name in names}
    tensors = {name: form_of(x) for name, x in inner.items() if torch.is_tensor(x)}
    objects = {name: x for name, x in inner.items() if name not in tensors}
    return Form(type(value), tensors, objects, (context, value.shape, value.stride()))


def forms_of(values: Sequence[Any]) -> list[Form | None]:
    """Empty if all are plain."""
    forms = [*map(form_of, values)]
    return forms if any(forms) else []


def wrapped(forms: Sequence[Form | None], flat: Sequence[Any]) -> list[Any]:
    """The values that `flat` was made from."""
    rest = iter(flat[len(forms) :])
    pairs = zip(forms, flat)
    return [own.around(itertools.chain([x], rest)) if own else x for own, x in pairs] or list(flat)


def as_tangent(gradient: Any, output: Any) -> Any:
    """AOTAutograd first brings a gradient into the form that it has compiled for."""
    if not (is_wrapper(output) and hasattr(gradient, "__coerce_same_metadata_as_tangent__")):
        return gradient
    with torch.no_grad():
        like = output.detach()
        like = getattr(like, "__coerce_tangent_metadata__", lambda: like)()
        context = like.__tensor_flatten__()[1]
        is_fit = type(gradient) is not type(like) or gradient.__tensor_flatten__()[1] == context
        return gradient if is_fit else gradient.__coerce_same_metadata_as_tangent__(context)
