"""All that a call can reach from its function and its arguments, each with a path for the user."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
import logging
import types
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from ...live.sources import is_users_class, is_users_file

_MOST_OBJECTS = 200_000
_OPAQUE = (str, bytes, types.ModuleType, logging.Logger, types.CodeType)
_CONTAINERS = (dict, collections.OrderedDict, set, list)
PLAIN = (bool, int, float, complex, str, type(None), torch.dtype)


@dataclasses.dataclass
class Reached:
    path: str
    value: Any
    # No library's object lies on the way. A library may keep other books when it is compiled.
    is_users: bool


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def global_names(function: types.FunctionType) -> list[str]:
    """Those that a function of the user's may read or set. A library's are its own affair."""
    code = function.__code__
    return list(_names_in(code)) if is_users_file(code.co_filename) else []


def namespaces_of(function: types.FunctionType) -> list[tuple[str, dict[str, Any]]]:
    """Its globals, and those of the user's modules that it names, each with a prefix for paths."""
    found = [("", function.__globals__)]
    for prefix, known in found:
        for name in global_names(function):
            own = vars(known[name]) if isinstance(known.get(name), types.ModuleType) else {}
            is_users = own.get("__file__") and is_users_file(own["__file__"])
            if is_users and all(own is not other for _, other in found):
                found.append((f"{prefix}{name}.", own))
    return found


def _variables_of(function: types.FunctionType) -> Iterator[tuple[str, Any]]:
    yield from zip(function.__code__.co_freevars, function.__closure__ or ())
    for prefix, known in namespaces_of(function):
        yield from ((prefix + k, known[k]) for k in global_names(function) if k in known)
    if is_users_file(function.__code__.co_filename):
        yield f"{function.__name__}.__defaults__", function.__defaults__
        yield f"{function.__name__}.__kwdefaults__", function.__kwdefaults__


def _attributes_of(owner: Reached, empties: list[Any]) -> Iterator[Reached]:
    value, kind = owner.value, type(owner.value)
    is_users = owner.is_users and is_users_class(kind)
    for name, item in list(getattr(value, "__dict__", {}).items()):
        if isinstance(value, torch.nn.Module) and name in ("_modules", "_parameters", "_buffers"):
            yield from (Reached(f"{owner.path}.{k}", x, owner.is_users) for k, x in item.items())
        is_own = is_users and not name.startswith("_")
        if not is_own and type(item) in _CONTAINERS and not item:
            empties.append(item)
        elif is_own or not isinstance(item, PLAIN):
            yield Reached(f"{owner.path}.{name}", item, is_own)
    for base in filter(is_users_class, kind.__mro__):
        yield Reached(base.__name__, base, True)
        for name, slot in vars(base).items():
            with contextlib.suppress(AttributeError):  # it is empty
                if isinstance(slot, types.MemberDescriptorType):
                    yield Reached(f"{owner.path}.{name}", slot.__get__(value), is_users)


def _members_of(kind: type) -> Iterator[Reached]:
    for base in filter(is_users_class, kind.__mro__):
        yield Reached(base.__name__, base, True)
    for name, item in list(vars(kind).items()) if is_users_class(kind) else []:
        yield Reached(f"{kind.__name__}.{name}", item, True)


def _is_tritons(value: Any) -> bool:
    """What a kernel has compiled and tuned is best kept, so that every run launches the same."""
    return str(type(value).__module__).startswith("triton.")


def _inside(owner: Reached, empties: list[Any]) -> Iterator[Reached]:
    path, value, is_users = owner.path, owner.value, owner.is_users
    if isinstance(value, torch.Tensor):
        if value.is_leaf and value.grad is not None:
            yield Reached(f"{path}.grad", value.grad, is_users)
    elif isinstance(value, types.FunctionType):
        is_users = is_users_file(value.__code__.co_filename)
        for name, item in _variables_of(value):
            is_own = is_users or callable(getattr(item, "cell_contents", None))
            yield Reached(name if is_users else f"{path}.{name}", item, is_own)
    elif isinstance(value, types.CellType):
        yield Reached(path, value.cell_contents, is_users)
    elif isinstance(value, types.MethodType):
        yield from (Reached("self", value.__self__, True), Reached(path, value.__func__, True))
    elif isinstance(value, type):
        yield from _members_of(value)
    elif isinstance(value, (staticmethod, classmethod)):
        yield Reached(path, value.__func__, is_users)
    elif isinstance(value, property):
        yield from (Reached(path, x, is_users) for x in (value.fget, value.fset) if x)
    elif isinstance(value, functools.partial):
        yield Reached(path, [value.func, value.args, value.keywords], is_users)
    elif isinstance(value, dict):
        for place, (key, item) in enumerate(list(value.items())):
            yield Reached(f"{path}[{key if isinstance(key, PLAIN) else place!r}]", item, is_users)
    elif isinstance(value, (list, tuple, collections.deque)):
        yield from (Reached(f"{path}[{k}]", item, is_users) for k, item in enumerate(value))
    elif not isinstance(value, _OPAQUE):
        yield from _attributes_of(owner, empties)


def reachable(roots: Mapping[str, Any], empties: list[Any] | None = None) -> Iterator[Reached]:
    """The nearest first. An object comes once, but a tensor or a number with each of its paths.

    A library's numbers do not come. Its empty containers, a dozen in each module, go to `empties`.
    """
    empties = [] if empties is None else empties
    pending = collections.deque(Reached(path, value, True) for path, value in roots.items())
    seen: dict[int, Any] = {}
    while pending and len(seen) < _MOST_OBJECTS:
        one = pending.popleft()
        if _is_tritons(one.value):
            continue
        if isinstance(one.value, (*PLAIN, torch.Tensor)) or id(one.value) not in seen:
            yield one
        if not isinstance(one.value, PLAIN) and id(one.value) not in seen:
            seen[id(one.value)] = one.value
            try:
                pending += list(_inside(one, empties))
            except ValueError:  # a cell that is still empty
                continue
