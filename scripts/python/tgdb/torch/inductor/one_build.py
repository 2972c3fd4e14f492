"""Builds all the C++ kernels of a module as one file. For small kernels, most of a build is spent
on the headers and the link, so graphs that share a compile had better share that too."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from .hooks import patched

_INCLUDE = re.compile(r"^#include .*\n", re.M)
# Warnings, line tables and the default linker take a third of the time, and change no code.
_QUICK = ("-w", "-g0", *["-fuse-ld=gold"] * bool(shutil.which("ld.gold")))
_OPENING = re.compile(r'extern "C"\s+void\s+kernel\(')
_ENTRY = """
extern "C" void kernel(int64_t number, const int64_t* words, void (*fail)(const char*)) {
  try {
    switch (number) {
%s
    }
  } catch (const std::exception& error) {
    fail(error.what());
  }
}
"""
_Fail = ctypes.CFUNCTYPE(None, ctypes.c_char_p)


def _load(source: str) -> Any:
    """Builds it as Inductor builds a kernel, but without the binding to Python, which is slow."""
    from torch._inductor.codecache import CppPythonBindingsCodeCache

    class Unbound(CppPythonBindingsCodeCache):  # type: ignore[misc]
        @staticmethod
        def _load_library_inner(path: str, _key: str) -> Any:
            return ctypes.CDLL(path)

    return Unbound.load(source, extra_flags=_QUICK)


class _File:
    """Its entry calls a kernel by number, and takes the arguments from a table."""

    def __init__(self) -> None:
        self.include = ""
        self.kernels: list[str] = []
        self.cases: list[str] = []

    def add(self, types: Sequence[str], source: str) -> Callable[..., None]:
        number, self.include = len(self.kernels), _INCLUDE.findall(source)[0]
        opening = f"__attribute__((noipa)) static void kernel{number}("
        self.kernels.append(_OPENING.sub(opening, _INCLUDE.sub("", source)))
        given = ", ".join(f"({kind})words[{place}]" for place, kind in enumerate(types))
        self.cases.append(f"case {number}: return kernel{number}({given});\n")

        def call(*args: Any) -> None:
            words = [x.data_ptr() if torch.is_tensor(x) else x for x in args]
            table, errors = (ctypes.c_int64 * len(words))(*words), list[bytes]()
            self.built.kernel(ctypes.c_int64(number), table, _Fail(errors.append))
            if errors:
                raise RuntimeError(errors[0].decode(errors="replace"))

        return call

    def is_built(self) -> bool:
        return "built" in vars(self)

    @functools.cached_property
    def built(self) -> Any:
        return _load("".join([self.include, *self.kernels, _ENTRY % "".join(self.cases)]))


def _is_plain(types: Sequence[str], source: str) -> bool:
    fits_a_word = all(kind.endswith(("*", "int64_t")) for kind in types)
    return fits_a_word and bool(_OPENING.match(_INCLUDE.sub("", source, 1).lstrip()))


@contextlib.contextmanager
def building_together() -> Iterator[None]:
    """A file is built when one of its kernels is first called."""
    files = [_File()]

    def define(original: Any, compiler: Any, types: list[str], source: str) -> Any:
        if not _is_plain(types, source) or not _INCLUDE.search(source):
            return original(compiler, types, source)
        if files[-1].is_built():
            files.append(_File())
        return files[-1].add(types, source)

    with contextlib.ExitStack() as stack:
        patched(stack, "torch._inductor.async_compile:AsyncCompile", "cpp_pybinding", define)
        yield
