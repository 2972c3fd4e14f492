"""Dtypes, bytes and copies of tensors."""

from __future__ import annotations

import ctypes
import pickle
from collections.abc import Sequence
from typing import Any

import torch

from .. import dtypes
from ..errors import UnavailableError

DTYPES: dict[torch.dtype, str] = {
    getattr(torch, dtype.long_name): name
    for name, dtype in dtypes.DTYPES.items()
    if hasattr(torch, dtype.long_name)
}
TORCH_DTYPES = {name: dtype for dtype, name in DTYPES.items()}


def dtype_name(dtype: torch.dtype) -> str:
    if dtype not in DTYPES:
        raise UnavailableError(f"tgdb has no dtype for {dtype}")
    return DTYPES[dtype]


def torch_dtype_named(name: str) -> torch.dtype:
    if name not in TORCH_DTYPES:
        raise UnavailableError(f"PyTorch {torch.__version__} has no dtype for {name}")
    return TORCH_DTYPES[name]


def as_tensor(value: Any) -> torch.Tensor:
    """A Python number as the tensor of rank 0 that holds it exactly."""
    if isinstance(value, torch.Tensor):
        return value
    kinds = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}
    return torch.tensor(value, dtype=kinds[type(value)])


def comparable(tensor: torch.Tensor) -> torch.Tensor:
    """Its numbers, or a packed one's bytes, in a dtype that all of PyTorch's ops take."""
    own = dtypes.DTYPES.get(DTYPES.get(tensor.dtype, ""))
    if own and own.is_packed:
        return tensor.view(torch.uint8)
    if own and own.is_minifloat:
        return tensor.float()
    return tensor.long() if own and own.numbers == "UNSIGNED" and own.bits > 8 else tensor


def dense(tensor: torch.Tensor) -> torch.Tensor:
    """The same elements on the host, in row-major order."""
    if tensor._is_zerotensor():  # it has no memory
        return torch.zeros(tensor.shape, dtype=tensor.dtype, device="cpu")
    return tensor.detach().resolve_conj().resolve_neg().cpu().contiguous()


def memory_of(tensor: torch.Tensor) -> memoryview:
    """The bytes of a dense tensor, which must outlive the view. Needs no NumPy."""
    size = tensor.numel() * tensor.element_size()
    if size == 0:
        return memoryview(bytearray())
    return memoryview((ctypes.c_ubyte * size).from_address(tensor.data_ptr())).cast("B")


def allocate(dtype: str, shape: list[int]) -> tuple[torch.Tensor, memoryview]:
    tensor = torch.empty(shape, dtype=torch_dtype_named(dtype))
    return tensor, memory_of(tensor)


def expose(tensor: torch.Tensor) -> tuple[torch.Tensor, str, memoryview]:
    held = dense(tensor)
    return held, dtype_name(held.dtype), memory_of(held)


_WORDS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def _as_words(tensor: torch.Tensor) -> torch.Tensor:
    """A view of its bits as integers, on its own device."""
    if tensor._is_zerotensor():
        tensor = torch.zeros(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    tensor = tensor.detach().resolve_conj().resolve_neg()
    tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    return tensor.view(_WORDS[tensor.itemsize])


def take(tensor: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """As `torch.take`, which lacks many dtypes."""
    if tensor.is_complex():
        return tensor.take(places)
    return _as_words(tensor).take(places).view(tensor.dtype)


def reduced(tensor: torch.Tensor) -> Any:
    """For pickle. PyTorch cannot read back its own pickles of its newer dtypes."""
    if tensor.dtype in torch.storage._new_dtypes() and not tensor.is_complex():
        return torch.Tensor.view, (_as_words(tensor), tensor.dtype)
    return tensor.__reduce_ex__(pickle.HIGHEST_PROTOCOL)


_memcmp = ctypes.CDLL(None).memcmp
_memcmp.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]


def same_bits(a: torch.Tensor | None, b: torch.Tensor | None) -> bool:
    if a is None or b is None or (a.dtype, a.shape) != (b.dtype, b.shape):
        return a is b
    a, b = _as_words(a), _as_words(b)
    if type(a) is type(b) is torch.Tensor and all(x.is_cpu and x.is_contiguous() for x in (a, b)):
        return not _memcmp(a.data_ptr(), b.data_ptr(), a.nbytes)  # ten times as fast as torch.equal
    return (
        bool(a.is_set_to(b) or torch.equal(a, b))
        if a.device == b.device
        else same_bits(a.to(b.device), b)
    )


def storage_key(tensor: torch.Tensor) -> tuple[torch.device, int] | None:
    """Equal for tensors that share memory; None for one that has none."""
    address = 0 if tensor._is_zerotensor() else tensor.untyped_storage().data_ptr()
    return (tensor.device, address) if address and tensor.numel() else None


def span(shape: Sequence[int], strides: Sequence[int]) -> int:
    """How many elements an array takes, from its first to its last, with the gaps."""
    return 1 + sum((size - 1) * step for size, step in zip(shape, strides)) if all(shape) else 0


def _bytes_under(x: torch.Tensor) -> range:
    start = int(x.storage_offset()) * x.element_size()
    return range(start, start + span(x.shape, x.stride()) * x.element_size())


def overlap(a: torch.Tensor, b: torch.Tensor) -> bool:
    """Would a write to one show in the other? They have the same storage, and elements."""
    first, second = sorted(map(_bytes_under, (a, b)), key=lambda under: under.start)
    if second.start == first.start or second.start >= first.stop:
        return second.start == first.start
    unit = min(a.element_size(), b.element_size())
    count = (max(first.stop, second.stop) - first.start) // unit
    marks = torch.zeros(count, dtype=torch.bool, device=a.device)

    def marks_of(x: torch.Tensor) -> torch.Tensor:
        width = x.element_size() // unit
        strides = [stride * width for stride in x.stride()]
        offset = (_bytes_under(x).start - first.start) // unit
        return marks.as_strided([*x.shape, width], [*strides, 1], offset)

    marks_of(a).fill_(True)
    return bool(marks_of(b).any())


def over_storage(storage: Any, like: torch.Tensor) -> torch.Tensor:
    """A tensor with the dtype and the layout of `like`, in another storage."""
    empty = torch.empty(0, dtype=like.dtype, device=storage.device)
    return empty.set_(storage, like.storage_offset(), like.shape, like.stride())


def whole_storage(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty(0, dtype=tensor.dtype, device=tensor.device).set_(tensor.untyped_storage())


def held(tensor: torch.Tensor) -> torch.Tensor:
    """The same memory, with the caller's word that nothing will write to it through tgdb."""
    alias = over_storage(tensor.untyped_storage(), tensor)
    vars(alias)["is_held"] = True
    return alias


def is_held(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and "is_held" in vars(value)


def snapshot(values: Sequence[Any]) -> list[Any]:
    """Copies that keep strides, offsets and sharing, and have no history; but see `held`."""
    storages: dict[Any, Any] = {}

    def copy(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        if is_held(value):
            return held(value)
        if value.layout != torch.strided or value.is_nested or value.is_meta:
            raise UnavailableError("tgdb has no sparse, nested or meta tensors")
        value = value.detach().resolve_conj().resolve_neg()
        key = storage_key(value) or id(value)
        if key not in storages:
            storages[key] = (value, value.untyped_storage().clone())
        return over_storage(storages[key][1], value)

    with torch.inference_mode(False), torch.no_grad():
        return [copy(value) for value in values]


def leaves(value: Any) -> list[Any]:
    """What nested tuples, lists and dicts hold, in order."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (tuple, list)):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def autograd_nodes(values: Sequence[Any], first: int) -> list[Any]:
    """Those behind the values that were made since autograd's sequence number was `first`."""
    found, pending = {}, [x.grad_fn for x in values if isinstance(x, torch.Tensor)]
    while pending:
        node = pending.pop()
        is_new = node and not hasattr(node, "variable") and node._sequence_nr() >= first
        if is_new and id(node) not in found:
            found[id(node)] = node
            pending += [inner for inner, _ in node.next_functions]
    return list(found.values())
