"""What the kernels write that a wrapper in C++ launches.

The wrapper reaches PyTorch only through the C functions named aoti_torch_*. Before a generated
kernel, it asks one of those for the address of each tensor that the kernel gets.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch._inductor.runtime.runtime_utils import cache_dir

from ....errors import UnavailableError
from ...tensors import storage_key
from ..context import current, generator_states, having
from ..foreign.calls import noting_launch
from .libraries import Library, mapped_libraries

if TYPE_CHECKING:
    from ..launches import Launches

_ADDRESS = "aoti_torch_get_data_ptr"
_ALLOCATES = re.compile(r"aoti_torch_(empty_strided|clone)")
_LIBRARY_CALL = re.compile(
    r"aoti_torch_(?:(?:cpu|cuda|aten)_|(?=copy_|scatter|index_put|repeat_interleave))(\w+?)(?:_out)?$"
)
_GPU_LAUNCHES = {"cuLaunchKernel": 0, "cuLaunchKernelEx": 1}  # which argument is the kernel
_LEAST_SEED = -(1 << 63)


@functools.cache
def _signatures() -> dict[str, list[tuple[str, str]]]:
    """From PyTorch's headers: the type and the name of each parameter that is passed as a word."""
    headers = Path(torch.__file__).parent.glob("include/torch/csrc/inductor/aoti_torch/*/*shim*.h")
    text = re.sub(r"//.*", "", "".join(header.read_text() for header in headers))
    found = {}
    for function, parameters in re.findall(r"AOTITorchError\s+(aoti_torch_\w+)\(([^)]*)\)", text):
        pairs = re.findall(r"(\w+\**)\s+(\w+)\s*(?:,|$)", parameters)
        if any("AtenTensorHandle" in kind for kind, _ in pairs):
            found[function] = [pair for pair in pairs if pair[0] not in ("double", "float")]
    return found


def _is_wanted(function: str) -> bool:
    if function.startswith("cpp_") or function in (_ADDRESS, *_GPU_LAUNCHES):
        return True
    is_work = _LIBRARY_CALL.match(function) or _ALLOCATES.match(function)
    return bool(is_work) and function in _signatures()


@functools.cache
def _functions() -> tuple[Any, Any]:
    """One that copies a handle, and one that puts a pointer into a capsule."""
    pointer, runtime = ctypes.c_void_p, ctypes.CDLL(torch._C.__file__)
    copying = ctypes.CFUNCTYPE(ctypes.c_int32, pointer, pointer)
    wrapping = ctypes.PYFUNCTYPE(ctypes.py_object, pointer, pointer, pointer)
    return copying(("aoti_torch_new_tensor_handle", runtime)), wrapping(
        ("PyCapsule_New", ctypes.pythonapi)
    )


def _tensor_at(handle: int | None) -> Any:
    """None if it is undefined."""
    (copy_handle, make_capsule), own = _functions(), ctypes.c_void_p()
    if not handle or copy_handle(handle, ctypes.byref(own)):
        return None
    return torch._C._aoti.alloc_tensor_by_stealing_from_void_ptr(make_capsule(own, None, None))


@functools.cache
def _name_on_gpu(kernel: int) -> str:
    """Older drivers cannot tell."""
    name, ask = ctypes.c_char_p(), getattr(ctypes.CDLL("libcuda.so.1"), "cuFuncGetName", None)
    is_known = ask and ask(ctypes.byref(name), ctypes.c_void_p(kernel)) == 0
    return name.value.decode() if is_known and name.value else "triton_"


def _kernel_named(function: str, words: Any) -> str | None:
    if function in _GPU_LAUNCHES:
        return _name_on_gpu(words[_GPU_LAUNCHES[function]])
    if call := _LIBRARY_CALL.match(function):
        return f"aten.{call[1]}"
    return function if function.startswith("cpp_") else None


def _is_usable(tensor: Any) -> bool:
    return tensor is not None and tensor.layout == torch.strided


class _Listener:
    """Of one run of a wrapper."""

    def __init__(self, launches: Launches) -> None:
        self.launches, self.states = launches, generator_states()
        self.addressed: list[Any] = []  # the tensors for the next generated kernel
        self.own: set[Any] = set()  # the storages that the run has made, unlike its weights
        self.seen: dict[Any, Any] = {}
        self.under_way = contextlib.ExitStack()
        self.error: Exception | None = None

    @contextlib.contextmanager
    def _keeping_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.error = error

    def before(self, function: str, words: Any) -> None:
        with self._keeping_errors():
            if function == _ADDRESS:
                self.addressed += filter(_is_usable, [_tensor_at(words[0])])
            elif kernel := _kernel_named(function, words):
                self.launches.note_activity(kernel)
                if function in _GPU_LAUNCHES and not kernel.startswith("triton_"):
                    launch = noting_launch(self.launches, kernel, list(self.addressed))
                    self.under_way.enter_context(launch)

    def _tensors_of(self, function: str, words: Any) -> list[Any]:
        given, made = [], []
        for place, (kind, name) in enumerate(_signatures()[function]):
            if kind == "AtenTensorHandle":
                given.append(_tensor_at(words[place]))
            elif kind == "AtenTensorHandle*" and name.startswith("ret") and words[place]:
                made.append(_tensor_at(ctypes.c_void_p.from_address(words[place]).value))
        self.own.update(map(storage_key, filter(_is_usable, made)))
        return [*filter(_is_usable, given + made)]

    def _note_launch(self, kernel: str, tensors: list[Any], arguments: dict[str, int]) -> None:
        buffers = [(str(k), x) for k, x in enumerate(tensors) if storage_key(x) in self.own]
        lacks_bias = kernel in ("aten.mm", "aten.bmm") or arguments.get("bias") == 0
        draws_seeds = kernel.startswith("aten.randint") and arguments.get("low") == _LEAST_SEED
        self.launches.note_buffers(kernel, buffers, self.seen, lacks_bias, draws_seeds)
        self.states = self.launches.note_draws(kernel, self.states, draws_seeds)

    def after(self, function: str, words: Any, result: int) -> None:
        with self._keeping_errors():
            self.under_way.close()
            kernel, signature = _kernel_named(function, words), _signatures().get(function)
            if function == _ADDRESS or (signature and result & 0xFFFFFFFF):
                return
            tensors = self._tensors_of(function, words) if signature else self.addressed
            if kernel:
                names = [name for _, name in signature or []]
                self._note_launch(kernel, tensors, dict(zip(names, words[: len(names)])))
                self.addressed = []


@functools.cache
def _library(path: str) -> Library | None:
    with contextlib.suppress(UnavailableError, OSError):  # then only the results are judged
        return Library(path, _is_wanted, lambda: current.listener)
    return None


def compiled_here() -> list[str]:
    """The libraries that Inductor has loaded from its own folder."""
    folder = Path(cache_dir()).resolve()
    return [path for path in mapped_libraries() if Path(path).is_relative_to(folder)]


@contextlib.contextmanager
def listening(launches: Launches, paths: Sequence[str]) -> Iterator[None]:
    listener = _Listener(launches)
    with contextlib.ExitStack() as stack:
        stack.enter_context(having(listener=listener))
        for library in filter(None, map(_library, paths)):
            stack.enter_context(library.heard())
        yield
    launches.is_blind |= listener.error is not None
