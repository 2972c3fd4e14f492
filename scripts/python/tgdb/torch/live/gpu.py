"""The reference's work on this process's GPU, which core/ref/cuda.c asks for.

The kernels run in the program's own context, so they read its tensors where they lie. Their memory
comes from PyTorch's allocator, which may hold all that is free.
"""

from __future__ import annotations

import concurrent.futures
import ctypes
import functools
import struct
from collections.abc import Callable
from ctypes import byref, c_double, c_int64, c_size_t, c_void_p
from typing import Any

import torch

from ...bridge.channel import Handler
from ...errors import UnavailableError
from ...live import nvrtc
from ...live.link import link

_HEAD, _COMMAND = struct.Struct("<qQQqq"), struct.Struct("<11q")
_LAUNCH, _MULTIPLY = 0, 1
_MOST_QUEUED = 1 << 17  # bytes of descriptions in one request
_WARPS = 4  # in a block


def _cuda_version() -> int:
    return int(str(torch.version.cuda).split(".")[0])


@functools.cache
def _kernels_for(capability: tuple[int, int]) -> tuple[list[str], Callable[[], bytes]]:
    """Their names, and what waits for the compile."""
    names, *files = link().tell({"event": "kernels"})["kernels"].split("\f")
    sources, architecture = dict(zip(files[::2], files[1::2])), "sm_{}{}".format(*capability)
    pool = concurrent.futures.ThreadPoolExecutor(1)
    cubin = pool.submit(nvrtc.cached, _cuda_version(), sources, architecture)
    pool.shutdown(wait=False)
    return names.split(), cubin.result


def prepare(values: Any) -> None:
    """Starts the compile for their GPUs, so that it runs beside the program's own."""
    for device in {x.device for x in values if torch.is_tensor(x) and x.is_cuda}:
        if torch.version.cuda:
            _kernels_for(torch.cuda.get_device_capability(device))


def _checked(library: Any, name: str, *arguments: Any) -> None:
    if status := getattr(library, name)(*arguments):
        raise UnavailableError(f"{name} fails with status {status}")


class _Gpu:
    def __init__(self, device: int) -> None:
        if not torch.version.cuda:
            raise UnavailableError("the reference's kernels need CUDA")
        self.device = torch.device("cuda", device)
        self.driver = functools.partial(_checked, ctypes.CDLL("libcuda.so.1"))
        self.blas = functools.partial(_checked, ctypes.CDLL(f"libcublas.so.{_cuda_version()}"))
        self.descriptions = torch.empty(_MOST_QUEUED, dtype=torch.uint8, device=self.device)
        self.blocks: dict[int, torch.Tensor] = {}  # by address
        names, cubin = _kernels_for(torch.cuda.get_device_capability(device))
        module, self.handle = c_void_p(), c_void_p()
        self.driver("cuModuleLoadData", byref(module), cubin())
        self.kernels = [c_void_p() for _ in names]
        for kernel, name in zip(self.kernels, names):
            self.driver("cuModuleGetFunction", byref(kernel), module, name.encode())
        self.blas("cublasCreate_v2", byref(self.handle))  # PyTorch's own has its settings

    def allocate(self, size: int) -> int:
        """Gives 0 if there is too little memory."""
        try:
            block = torch.empty(size, dtype=torch.uint8, device=self.device)
        except torch.OutOfMemoryError:
            return 0
        self.blocks[block.data_ptr()] = block
        return int(block.data_ptr())

    def write(self, address: int, data: bytes) -> None:
        self.driver("cuMemcpyHtoDAsync_v2", c_void_p(address), data, c_size_t(len(data)), None)

    def read(self, address: int, size: int) -> Any:
        copy = ctypes.create_string_buffer(size)
        self.driver("cuMemcpyDtoH_v2", copy, c_void_p(address), c_size_t(size))
        return copy

    def _launch(self, kind: int, description: int, items: int) -> None:
        values = (c_int64 * 2)(description, items)
        places = (c_void_p * 2)(ctypes.addressof(values), ctypes.addressof(values) + 8)
        grid = -(-items // _WARPS), 1, 1, 32 * _WARPS, 1, 1
        self.driver("cuLaunchKernel", self.kernels[kind], *grid, 0, None, places, None)

    def _multiply(self, batch: int, rows: int, columns: int, inner: int, *more: int) -> None:
        """cuBLAS takes matrices by column, so it gets the transpose of the product."""
        a, b, turns_a, turns_b, sums, adds = more
        left = c_void_p(b), inner if turns_b else columns, c_int64(inner * columns)
        right = c_void_p(a), rows if turns_a else inner, c_int64(rows * inner)
        result = byref(c_double(adds)), c_void_p(sums), columns, c_int64(rows * columns)
        sizes = turns_b, turns_a, columns, rows, inner, byref(c_double(1))
        self.blas("cublasDgemmStridedBatched", self.handle, *sizes, *left, *right, *result, batch)

    def work_off(self, commands: bytes, descriptions: bytes) -> None:
        """All of it goes to the default stream, so memory can be used again at once."""
        start = self.descriptions.data_ptr()
        if descriptions:
            self.write(start, descriptions)
        for verb, *arguments in _COMMAND.iter_unpack(commands):
            if verb == _LAUNCH:
                self._launch(arguments[0], start + arguments[1], arguments[2])
            elif verb == _MULTIPLY:
                self._multiply(*arguments)
            else:
                del self.blocks[arguments[0]]


_gpus: dict[int, _Gpu] = {}


def _handler(finish: Callable[[_Gpu, int, int, bytes], Any]) -> Handler:
    def handle(request: bytes) -> Any:
        device, address, size, commands, descriptions = _HEAD.unpack_from(request)
        middle = _HEAD.size + commands
        end = middle + descriptions
        with torch.cuda._DeviceGuard(device):
            if device not in _gpus:
                torch.cuda.synchronize()  # which makes the context this thread's
                _gpus[device] = _Gpu(device)
            _gpus[device].work_off(request[_HEAD.size : middle], request[middle:end])
            return finish(_gpus[device], address, size, request[end:])

    return handle


def end_loan() -> None:
    """The program may overwrite its tensors after this. It gets back what a failure has left."""
    for device, gpu in _gpus.items():
        torch.cuda.synchronize(device)
        gpu.blocks.clear()


HANDLERS = {
    "gpu.allocate": _handler(lambda gpu, _, size, __: struct.pack("<Q", gpu.allocate(size))),
    "gpu.write": _handler(lambda gpu, address, _, data: gpu.write(address, data) if data else None),
    "gpu.read": _handler(lambda gpu, address, size, _: gpu.read(address, size) if size else None),
}
