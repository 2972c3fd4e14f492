"""Each call of a function that JAX has compiled, as a recording for tgdb."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import dataclasses
import os
import re
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ..arrays import dtype_name, expose, numpy_dtype
from ..builder.terms import Source
from ..errors import InputError, UnavailableError, headline
from ..live import crash_data, judging, sources
from ..live.link import Header, Loan, link, settings
from ..stablehlo import module
from ..stablehlo.read.function import Reader
from ..stablehlo.types import DTYPES, TensorType
from . import hlo
from .target import ARITHMETIC, cause_of, product_error

_calls: collections.Counter[str] = collections.Counter()  # by function, over its recompiles
_judged: collections.Counter[str] = collections.Counter()


@dataclasses.dataclass
class _Argument:
    place: int
    dtype: str


class Lending:
    """The data policy. The text has `lent(K)` in the place of data, so it serves every call."""

    def __init__(self) -> None:
        self.slots: list[Any] = []

    def keep(self, tensor: Any) -> Source:
        self.slots.append(tensor if isinstance(tensor, _Argument) else expose(tensor)[0])
        return Source("lent", [len(self.slots) - 1])

    def place(self, kept: Mapping[str, Any], path: Path | None) -> Mapping[str, Any]:
        return kept


class _Listing:
    """One module as .tg text."""

    def __init__(self, generic: str, platform: str) -> None:
        function, self.lending = module.flattened(module.functions_in(generic), "@main"), Lending()
        self.reader = Reader(self.lending)
        self.reader.builder.target = "xla" if platform == "cpu" else "xla:cuda"

        def argument(place: int, kind: TensorType) -> _Argument:
            return _Argument(place, DTYPES[kind.element])

        self.reader.read(function, argument)
        builder = self.reader.builder
        self.text = builder.text().encode(errors="replace")
        self.outputs = [builder.spell(name) for name in builder.outputs]
        self.lines = {
            builder.spell(x.results[0]): "{}:{}".format(*x.origin)
            for x in builder.calls
            if x.origin
        }
        self.product_error = product_error(function, platform)
        self.kernels: dict[str, str] = {}
        self.kernel_count: int | None = None

    def note_kernels(self, program: hlo.Program) -> None:
        by_label, self.kernel_count = program.kernel_by_label(), len(program.kernels)
        labels = self.reader.labels_by_name()
        self.kernels = {
            name: by_label[label] for name, label in labels.items() if label in by_label
        }
        writers = zip(self.outputs, program.result_kernels(len(self.outputs)))
        self.kernels |= {name: kernel for name, kernel in writers if kernel}

    def data(self, arguments: Sequence[Any]) -> list[Any]:
        return [
            arguments[x.place].astype(numpy_dtype(x.dtype), copy=False)
            if isinstance(x, _Argument)
            else x
            for x in self.lending.slots
        ]

    def stand_ins(self) -> list[Any]:
        """For the arguments, which a compile has not got yet."""
        inputs = (x.type for x in self.reader.builder.declarations.values() if x.word == "input")
        return [np.ones(x.sizes or (), numpy_dtype(x.dtype)) for x in inputs if x]

    def write(self, folder: Path) -> str:
        (folder / "graph.tg").write_bytes(self.text)
        return str(folder / "graph.tg")

    def crash_files(self, arguments: Sequence[Any], folder: Path) -> Header:
        """All that tgdb has if XLA kills the process."""
        exposed = map(expose, self.data(arguments))
        entries = (crash_data.Entry(dtype, x.shape, [memory]) for x, dtype, memory in exposed)
        return {"graph": self.write(folder), "data": crash_data.save(entries, folder)}


@dataclasses.dataclass
class _Compiled:
    name: str
    generic: str
    platform: str
    executable: Any = None  # which keeps its id its own
    listing: _Listing | None = None
    why_unread: str | None = None

    def read(self) -> _Listing | None:
        if not self.listing and not self.why_unread:
            try:
                self.listing = _Listing(self.generic, self.platform)
            except Exception as error:
                is_own = isinstance(error, (InputError, UnavailableError))
                self.why_unread = str(error) if is_own else headline(error)
            self.generic = ""
        return self.listing

    def site(self, call: int) -> Header:
        rank = jax.process_index() if jax.process_count() > 1 else None
        place = {"function": self.name, "call": call, "source": sources.calling_line()}
        return place | {
            "phase": "forward",
            "rank": rank,
            "ordinal": call,
            "test": os.environ.get("PYTEST_CURRENT_TEST"),
        }


_compiled: dict[int, _Compiled] = {}  # by the id of its executable


def without_shortcut(original: Callable[..., Any], *args: Any, **keywords: Any) -> None:
    """Later calls would go from C++ to the executable."""


def lend(arrays: Sequence[Any]) -> Loan:
    held = [expose(x)[0] for x in arrays]
    places = [(dtype_name(x.dtype), list(x.shape), x.ctypes.data, -1) for x in held]

    def read(request: bytes) -> Any:
        address, size, _ = struct.unpack("<Qqq", request)
        return (ctypes.c_ubyte * size).from_address(address)

    return Loan(held, places, {"read": read}, lambda serve: serve())


def _tell_crash(site: Header, error: Exception, listing: _Listing | None, data: list[Any]) -> None:
    crash = {"cause": cause_of(error), "detail": str(error)[:2000], "stage": "", "node": ""}
    header: Header = {"event": "crash", "site": site, "crash": crash, "target": "xla"}
    with link().scratch() as folder:
        header |= {"graph": listing and listing.write(folder), "first_of_graph": 0}
        link().tell(header, lend(data) if data else None)


@contextlib.contextmanager
def _xla_at_work(site: Header, listing: _Listing | None, arguments: list[Any]) -> Iterator[None]:
    """An internal error, a signal or a hang in here is a crash."""
    with link().scratch() as folder:
        files: Header = {}
        with contextlib.suppress(OSError):  # the disk may lack room
            files = listing.crash_files(arguments, folder) if listing else {}
        link().note_activity(site, target="xla", **files)
        try:
            yield
        except Exception as error:
            if _is_xlas_fault(error):
                _tell_crash(site, error, listing, listing.data(arguments) if listing else [])
            raise
        finally:
            link().note_activity(None)


def _is_xlas_fault(error: Exception) -> bool:
    """A callback's exception, a missing feature and a lack of memory are not."""
    is_internal = isinstance(error, jax.errors.JaxRuntimeError) and str(error).startswith(
        "INTERNAL"
    )
    return is_internal and "allback" not in str(error)


def name_of(computation: Any) -> str:
    return re.sub(r"^(jit|pmap)_", "", computation.operation.attributes["sym_name"].value)


def compiled(
    original: Callable[..., Any], backend: Any, computation: Any, *args: Any, **keywords: Any
) -> Any:
    """It is also called where the persistent cache has the executable."""
    name = name_of(computation)
    own = _Compiled(
        name, module.generic_text(computation), "cpu" if backend.platform == "cpu" else "cuda"
    )
    with contextlib.ExitStack() as stack:
        if not settings().is_paused:
            listing = own.read()
            stand_ins = listing.stand_ins() if listing else []
            stack.enter_context(_xla_at_work(own.site(_calls[name] + 1), listing, stand_ins))
        own.executable = original(backend, computation, *args, **keywords)
    _compiled[id(own.executable)] = own
    return own.executable


def _copy_of(value: Any) -> Any:
    """A donated argument is gone after the call, and a reference is overwritten."""
    value = getattr(getattr(value, "_refs", None), "_buf", value)
    array = np.array(getattr(value, "_base_array", value))
    return np.zeros(array.shape, bool) if array.dtype == jax.dtypes.float0 else array


def arguments_of(caller: Any, args: Sequence[Any]) -> list[Any]:
    """Copies of those that the executable gets."""
    given = [x for place, x in enumerate(args) if place in caller.kept_var_idx]
    return [*map(_copy_of, [*given, *(caller.mut.in_mut if caller.mut else [])])]


def _outputs(listing: _Listing, results: list[Any]) -> list[Any]:
    if len(results) != len(listing.outputs):
        raise UnavailableError("it writes to a reference")
    narrow = {"int2": "int8", "int4": "int8", "uint2": "uint8", "uint4": "uint8"}
    return [x.astype(narrow.get(x.dtype.name, x.dtype), copy=False) for x in map(_copy_of, results)]


def _judge(
    own: _Compiled, listing: _Listing, site: Header, arguments: list[Any], runs: list[list[Any]]
) -> None:
    """Of the runs of one call, each that gave other bits."""
    first, last = _outputs(listing, runs[0]), _outputs(listing, runs[-1])
    varies = any(x.tobytes() != y.tobytes() for x, y in zip(first, last))
    if listing.kernel_count is None:
        listing.note_kernels(hlo.Program(own.executable.get_hlo_text()))
    for outputs in [first, last] if varies else [first]:
        _tell(own, listing, site, [*outputs, *listing.data(arguments)], varies)


def _tell(own: _Compiled, listing: _Listing, site: Header, arrays: list[Any], varies: bool) -> None:
    """`arrays` has the outputs, and then the graph's data."""
    count = len(listing.outputs)
    header: Header = {
        "event": "recording",
        "site": site,
        "label": own.name,
        "key": f"{os.getpid()} {id(own)}",
    }
    header |= {
        "tensors": [{"output": place} for place in range(count)],
        "first_of_graph": count,
        "varies": varies,
    }
    header |= {
        "kernels": listing.kernel_count,
        "kernel_of": listing.kernels,
        "is_own_compiler": True,
        "lines": listing.lines,
    }
    header |= {"product_error": listing.product_error} | ARITHMETIC
    with link().scratch() as folder:
        link().tell(header | {"graph": listing.write(folder)}, lend(arrays))


def _begin(own: _Compiled) -> Header | None:
    _calls[own.name] += 1
    if not settings().selects(_calls[own.name]):
        return None
    _judged[own.name] += 1
    link().tell({"event": "call", "is_first": _judged[own.name] == 1})
    return own.site(_calls[own.name])


def _can_repeat(caller: Any, args: Sequence[Any]) -> bool:
    """Not if the call has used up an argument, or has had an effect."""
    has_effect = caller.mut or caller.ordered_effects or caller.has_unordered_effects
    return not has_effect and not any(isinstance(x, jax.Array) and x.is_deleted() for x in args)


def called(original: Callable[..., Any], caller: Any, *args: Any) -> Any:
    own = _compiled.get(id(caller.xla_executable))
    if not own and not settings().is_paused:
        link().tell_unchecked(caller.name, "it was compiled before tgdb could see that")
    if not own or not (site := _begin(own)):
        return original(caller, *args)
    try:
        if not (listing := own.read()):
            raise UnavailableError(own.why_unread)
        arguments = arguments_of(caller, args)
    except (UnavailableError, RuntimeError) as error:
        link().tell_unchecked(own.name, str(error))
        return original(caller, *args)
    with _xla_at_work(site, listing, arguments):
        runs = [jax.block_until_ready(original(caller, *args))]
        if _can_repeat(caller, args):
            runs.append(jax.block_until_ready(original(caller, *args)))
    try:
        if listing.outputs:
            _judge(own, listing, site, arguments, runs)
    except (UnavailableError, RuntimeError) as error:
        link().tell_unchecked(own.name, str(error))
    judging.raise_finding()
    return runs[0]
