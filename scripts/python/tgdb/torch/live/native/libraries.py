"""Hearing the calls that a loaded library makes. Its file and its code stay as they are.

A library calls other functions, and its own exported ones too, through a table of addresses. Some
of those are replaced by stand-ins, which tell Python before and after they pass the call on.
"""

from __future__ import annotations

import contextlib
import ctypes
import mmap
import os
import platform
import struct
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from torch._inductor.cpp_builder import get_cpp_compiler

from ....errors import UnavailableError
from ....live.link import link

_RELOCATIONS, _ADDRESS_SLOTS = 4, (6, 7)  # SHT_RELA; R_X86_64_GLOB_DAT and R_X86_64_JUMP_SLOT
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.POINTER(ctypes.c_long), ctypes.c_long)

# On x86-64, these parameters cover every register that carries one, and the stack above the call.
_STAND_INS = """
#include <string.h>
typedef struct { long words[512]; } Stack;
#define PARAMETERS long a, long b, long c, long d, long e, long f, double s, double t, double u, \\
    double v, double w, double x, double y, double z, Stack stack
#define ARGUMENTS a, b, c, d, e, f, s, t, u, v, w, x, y, z, stack
typedef void Callback(int number, long *words, long result);
Callback *before, *after;
long (*targets[COUNT])(PARAMETERS);
static _Thread_local int is_heard;

void set_heard(int value) { is_heard = value; }

static long pass_on(PARAMETERS, int number) {
    if (!is_heard)
        return targets[number](ARGUMENTS);
    long words[64] = {a, b, c, d, e, f};
    memcpy(words + 6, &stack, sizeof words - 6 * sizeof a);
    before(number, words, 0);
    long result = targets[number](ARGUMENTS);
    after(number, words, result);
    return result;
}

#define STAND_IN(K) long stand_in_##K(PARAMETERS) { return pass_on(ARGUMENTS, K); }
"""


class Listener(Protocol):
    """`words` are the arguments that are integers or pointers. Neither method may raise."""

    def before(self, function: str, words: Any) -> None: ...
    def after(self, function: str, words: Any, result: int) -> None: ...


def mapped_libraries() -> list[str]:
    """Those that are loaded into this process."""
    lines = Path("/proc/self/maps").read_text(errors="surrogateescape").splitlines()
    return list(dict.fromkeys(x.split(maxsplit=5)[5] for x in lines if x.endswith(".so")))


def _slots_in(data: Any) -> Iterator[tuple[str, int]]:
    """Of an ELF file: each function that it calls through its table, and the place of the entry."""
    (start,), (size, count) = (
        struct.unpack_from("<Q", data, 40),
        struct.unpack_from("<2H", data, 58),
    )
    sections = [struct.unpack_from("<4xI16xQQI", data, start + k * size) for k in range(count)]
    for _, offset, length, linked in (x for x in sections if x[0] == _RELOCATIONS):
        symbols, names = sections[linked][1], sections[sections[linked][3]][1]
        for place, kind, symbol in struct.iter_unpack("<QII8x", data[offset : offset + length]):
            if kind in _ADDRESS_SLOTS:
                name = names + struct.unpack_from("<I", data, symbols + 24 * symbol)[0]
                yield data[name : data.find(b"\0", name)].decode(), place


def _build_stand_ins(count: int) -> Any:
    source = _STAND_INS + "".join(f"STAND_IN({number})\n" for number in range(count))
    path = link().new_path().with_suffix(".so")
    flags = ["-shared", "-fPIC", "-fexceptions", f"-DCOUNT={count}", "-o", str(path)]
    command = [get_cpp_compiler(), "-x", "c", "-", *flags]
    if subprocess.run(
        command, input=source, text=True, capture_output=True, check=False
    ).returncode:
        raise UnavailableError("the C compiler fails on tgdb's stand-ins")
    return ctypes.CDLL(str(path))


def _store(address: int, value: int) -> None:
    """The linker may have made the table read-only."""
    page = ctypes.c_void_p(address - address % mmap.PAGESIZE)
    if ctypes.CDLL(None).mprotect(page, mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE) == 0:
        ctypes.c_void_p.from_address(address).value = value


def _address_of(name: str, *libraries: Any) -> int | None:
    found = next(filter(None, (getattr(library, name, None) for library in libraries)), None)
    return found and ctypes.cast(found, ctypes.c_void_p).value


class Library:
    def __init__(
        self, path: str, is_wanted: Callable[[str], bool], listener: Callable[[], Listener]
    ) -> None:
        """`listener` gives that of the running thread."""
        if platform.machine() != "x86_64":
            raise UnavailableError("tgdb's stand-ins are for x86-64")
        with Path(path).open("rb") as file, mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE) as data:
            slots = [(name, place) for name, place in _slots_in(data) if is_wanted(name)]
        self.loaded, self.names = ctypes.CDLL(path, os.RTLD_NOLOAD), [name for name, _ in slots]
        self.stand_ins: Any = None
        self.callbacks = {
            "before": _Callback(lambda k, words, _: listener().before(self.names[k], words)),
            "after": _Callback(lambda k, words, x: listener().after(self.names[k], words, x)),
        }
        if slots:
            self._install([place for _, place in slots])

    def _install(self, places: Sequence[int]) -> None:
        self.stand_ins = _build_stand_ins(len(places))
        for name, callback in self.callbacks.items():
            address = ctypes.cast(callback, ctypes.c_void_p).value
            ctypes.c_void_p.in_dll(self.stand_ins, name).value = address
        base = ctypes.c_size_t.from_address(self.loaded._handle).value  # link_map starts with it
        targets = (ctypes.c_void_p * len(places)).in_dll(self.stand_ins, "targets")
        for number, (name, place) in enumerate(zip(self.names, places)):
            if target := _address_of(name, ctypes.CDLL(None), self.loaded):  # as the loader looks
                targets[number] = target
                _store(base + place, _address_of(f"stand_in_{number}", self.stand_ins) or target)

    @contextlib.contextmanager
    def heard(self) -> Iterator[None]:
        """In this thread."""
        set_heard = self.stand_ins.set_heard if self.stand_ins else int
        set_heard(1)
        try:
            yield
        finally:
            set_heard(0)
