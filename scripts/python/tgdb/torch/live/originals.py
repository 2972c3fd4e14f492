"""The inputs of a call as they were before it, in memory and in files that outlast a crash.

A large input goes to a file once, and again when its checksum has changed. If the graph only reads
it, as it does a weight, it is held in place and not copied. Should it then change while tgdb still
needs it, the file gives back what it was.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
import os
import shutil
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.weak import WeakIdKeyDictionary

from ...errors import UnavailableError
from ...live import crash_data
from ...live.link import link
from ..tensors import (
    dtype_name,
    held,
    is_held,
    leaves,
    memory_of,
    over_storage,
    snapshot,
    storage_key,
)
from .buffers import copied
from .loans import LARGE

_ROW = 509  # words in each sum of a checksum: a prime, so that no tensor's own rows line up with it
_PIECE = 1 << 26  # bytes that go from a device to a file at once
_SPARE_DISK = 1 << 30


class Holding(enum.IntEnum):
    """Which large inputs are held in place. A graph that writes to one gets the next narrower."""

    NOTHING = 0
    PARAMETERS = 1
    LEAVES = 2


def _bytes_of(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())


def checksum(tensor: torch.Tensor) -> torch.Tensor:
    """Of its whole storage, in one pass on its own device."""
    data = _bytes_of(tensor)
    whole = len(data) - len(data) % (8 * _ROW)
    sums = data[:whole].view(torch.int64).view(-1, _ROW).sum(1)
    return torch.cat([sums.view(torch.uint8), data[whole:]])


def _pieces(data: torch.Tensor) -> Iterator[torch.Tensor]:
    yield from data.view(-1).view(torch.uint8).split(_PIECE) if data.numel() else ()


def _on_host(data: torch.Tensor) -> Iterator[memoryview]:
    """Each piece is valid until the next is asked for."""
    for piece in _pieces(data.as_strided([data.numel()], [1])):
        copy = piece.cpu()
        yield memory_of(copy)


def _has_room_for(size: int) -> bool:
    return shutil.disk_usage(link().folder).free > size + _SPARE_DISK


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not in a fork
        path.unlink(missing_ok=True)


class _Copy:
    """A storage's contents at one time: in a file, or on the host if the disk is short of room."""

    def __init__(self, tensor: torch.Tensor, sums: torch.Tensor) -> None:
        data = _bytes_of(tensor)
        self.sums, self.version, self.size = sums, _version(tensor), len(data)
        self.path = link().new_path() if _has_room_for(self.size) else None
        self.on_host = None if self.path else data.to("cpu", copy=True)
        if self.path:
            weakref.finalize(self, _remove, self.path, os.getpid())
            with self.path.open("wb") as file:
                file.writelines(_on_host(data))

    def fits(self, tensor: torch.Tensor, sums: torch.Tensor) -> bool:
        """Writes through `.data` and by kernels are not counted, and a sum can miss a swap."""
        return self.version == _version(tensor) and bool(torch.equal(self.sums, sums))

    def storage(self) -> Any:
        data = self.on_host
        if data is None:
            data = torch.from_file(str(self.path), False, self.size, dtype=torch.uint8)
        return data.to(self.sums.device, copy=True).untyped_storage()


# By storage_key. The graphs of one model share them.
_copies: weakref.WeakValueDictionary[Any, _Copy] = weakref.WeakValueDictionary()
_kept_for_restoring = WeakIdKeyDictionary()  # by weight, so that its file serves the next call too


def _copy_of(tensor: torch.Tensor) -> _Copy:
    key, sums = storage_key(tensor), checksum(tensor)
    copy = _copies.get(key)
    if copy is None or not copy.fits(tensor, sums):
        copy = _copies[key] = _Copy(tensor, sums)
    return copy


def _is_large(tensor: torch.Tensor) -> bool:
    is_lazy = tensor.is_conj() or tensor.is_neg()
    return not is_lazy and tensor.untyped_storage().nbytes() >= LARGE


def _way_for(tensor: torch.Tensor) -> int:
    """The narrowest that holds it. None holds an activation, whose memory its maker may reuse."""
    if isinstance(tensor, torch.nn.Parameter):
        return Holding.PARAMETERS
    return Holding.LEAVES if tensor.is_leaf else Holding.LEAVES + 1


def restorer_of(tensor: torch.Tensor) -> Callable[[], object]:
    """What puts its present contents back. A weight on a GPU takes no second place there."""
    alias = tensor.detach()
    if not (alias.is_cuda and _way_for(tensor) == Holding.PARAMETERS and _is_large(alias)):
        copy = copied("", alias).tensor
        is_writable = 0 not in alias.stride()
        return lambda: is_writable and alias.data.copy_(copy)
    original = _kept_for_restoring[tensor] = _copy_of(tensor)
    return lambda: (
        original.fits(alias, checksum(alias)) or alias.untyped_storage().copy_(original.storage())
    )


def _version(tensor: torch.Tensor) -> int:
    return 0 if tensor.is_inference() else int(tensor._version)


@dataclasses.dataclass
class _Large:
    """A storage under some inputs."""

    places: list[int]
    alias: Any  # of the program's tensor, with its count of writes; None once it is not needed
    way: int
    copy: _Copy | None = None

    def is_held_by(self, holding: Holding) -> bool:
        return holding >= self.way


class Originals:
    """`values` is one list for good, whose items may be replaced by equal ones."""

    def __init__(self, inputs: Sequence[Any], holding: Holding) -> None:
        tensors = {k: x for k, x in enumerate(inputs) if torch.is_tensor(x)}
        if any(x.layout != torch.strided or x.is_nested or x.is_meta for x in tensors.values()):
            raise UnavailableError("tgdb has no sparse, nested or meta tensors")
        sharers: dict[Any, list[int]] = {}
        for place, tensor in tensors.items():
            sharers.setdefault(storage_key(tensor), []).append(place)
        self.large = [
            _Large(places, inputs[places[0]].detach(), max(_way_for(inputs[k]) for k in places))
            for key, places in sharers.items()
            if key and all(_is_large(inputs[place]) for place in places)
        ]
        in_place = {k for one in self.large if one.is_held_by(holding) for k in one.places}
        self.values = snapshot([held(x) if k in in_place else x for k, x in enumerate(inputs)])

    def _held(self) -> list[_Large]:
        return [one for one in self.large if is_held(self.values[one.places[0]])]

    def _replace(self, one: _Large, storage: Any) -> None:
        for place in one.places:
            self.values[place] = over_storage(storage, self.values[place])

    def narrow(self, holding: Holding) -> None:
        """Copies the inputs that are held now, and would not be in that way."""
        for one in self._held():
            if not one.is_held_by(holding):
                self._replace(one, self.values[one.places[0]].untyped_storage().clone())

    def watch(self) -> list[Any]:
        """Before the call. Whoever keeps the result spares the next call the writing of files."""
        for one in self.large:
            one.copy = _copy_of(one.alias)
            one.alias = one.alias if is_held(self.values[one.places[0]]) else None
        return [one.copy for one in self.large]

    def recover(self) -> None:
        """Makes `values` right again, after the program or its kernels have run."""
        for one in self._held():
            if one.copy and not one.copy.fits(one.alias, checksum(one.alias)):
                self._replace(one, one.copy.storage())

    def save(self, data: Sequence[torch.Tensor], folder: Path) -> str | None:
        """Writes those of a graph's tensors that no file holds yet. Gives the path of a list of
        where each lies, or None if the disk lacks room."""
        known = {storage_key(self.values[one.places[0]]): one.copy for one in self.large}
        copies = [known.get(storage_key(tensor)) for tensor in data]
        size = sum(tensor.nbytes for tensor, copy in zip(data, copies) if not copy)
        if any(copy and not copy.path for copy in copies):
            return None
        if size >= _PIECE and not _has_room_for(size):
            return None
        entries = []
        for tensor, copy in zip(data, copies):
            place = (
                (int(tensor.storage_offset()) * tensor.itemsize, str(copy.path)) if copy else None
            )
            entries.append(
                crash_data.Entry(dtype_name(tensor.dtype), tensor.shape, _on_host(tensor), place)
            )
        return crash_data.save(entries, folder)


@functools.cache
def _written_arguments(op: Any) -> list[tuple[int, str]] | None:
    """None for an op that may write to any: one that is not PyTorch's own, or a batch norm."""
    is_known = isinstance(op, torch._ops.OpOverload) and op.namespace in ("aten", "prims", "prim")
    if not is_known or "batch_norm" in op.name():
        return None
    arguments = enumerate(op._schema.arguments)
    return [(place, x.name) for place, x in arguments if x.alias_info and x.alias_info.is_write]


class RefusingWrites(TorchDispatchMode):  # type: ignore[misc,unused-ignore]
    """Raises before an op writes to an input that is held in place."""

    supports_higher_order_operators = True

    def __init__(self, inputs: Sequence[Any]) -> None:
        super().__init__()  # type: ignore[no-untyped-call,unused-ignore]
        self.keys = {storage_key(x) for x in inputs if is_held(x)}

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, places = kwargs or {}, _written_arguments(op)
        written = [args, kwargs]
        if places is not None:
            written = [args[k] if k < len(args) else kwargs.get(name) for k, name in places]
        for tensor in leaves(written):
            if type(tensor) is torch.Tensor and storage_key(tensor) in self.keys:
                raise UnavailableError(f"{op} may write to an input that is held in place")
        return op(*args, **kwargs)
