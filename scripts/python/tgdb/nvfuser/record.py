"""What a definition holds: inputs, calls of ops, and outputs. Sizes come only with `execute`."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import linecache
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError, UnavailableError, headline
from ..torch.tensors import leaves
from . import attention, reductions  # noqa: F401 (with the modules that they import, they fill OPS)
from .dtypes import DataType
from .terms import OPS


@dataclasses.dataclass(frozen=True)
class Place:
    """A line of the user's."""

    file: str
    line: int

    @classmethod
    def of_caller(cls) -> Place:
        frame = sys._getframe(1)
        while frame.f_back and str(frame.f_globals.get("__name__")).startswith(f"{__package__}."):
            frame = frame.f_back
        return cls(frame.f_code.co_filename.removeprefix(f"{Path.cwd()}/"), frame.f_lineno)

    def assigned_name(self) -> str:
        found = re.match(r"\s*(\w+)[\w, ]*=[^=]", linecache.getline(self.file, self.line))
        return found[1] if found else "t"

    @contextlib.contextmanager
    def blamed(self, what: str) -> Iterator[None]:
        try:
            yield
        except (InputError, UnavailableError) as error:
            raise type(error)(f"{self.file}:{self.line}: {what}: {error}") from error
        except Exception as error:
            reason = headline(error).partition(": ")[2] or headline(error)
            raise InputError(f"{self.file}:{self.line}: {what}: {reason}") from error


class Handle:
    """What the script holds for a value. A scalar's rank is None."""

    def __init__(self, record: Record, rank: int | None) -> None:
        self.record, self.rank = record, rank

    def is_tensor(self) -> bool:
        return self.rank is not None


class Scalar(Handle):
    pass


class Tensor(Handle):
    @property
    def ndim(self) -> int:
        return self.rank or 0

    def size(self, dim: int) -> Any:
        return self.record.call("size", self, dim)

    def shape(self) -> Vector:
        return Vector(self.size(dim) for dim in range(self.ndim))


class Vector(list[Any]):
    at = list.__getitem__

    @property
    def size(self) -> int:
        return len(self)


def _define_operators() -> None:
    def method(name: str, is_reflected: bool) -> Any:
        return lambda *operands: operands[0].record.call(
            name, *operands[:: -1 if is_reflected else 1]
        )

    names = {name: name for name in ["add", "sub", "mul", "pow", "mod", "neg", "abs"]}
    names |= {name: name for name in ["lt", "le", "gt", "ge", "eq", "ne", "truediv"]}
    names |= {name: f"bitwise_{name}" for name in ["and", "or", "xor"]}
    names |= {"lshift": "bitwise_left_shift", "rshift": "bitwise_right_shift"}
    for symbol, name in (names | {"invert": "bitwise_not", "matmul": "matmul"}).items():
        setattr(Handle, f"__{symbol}__", method(name, is_reflected=False))
        setattr(Handle, f"__r{symbol}__", method(name, is_reflected=True))


_define_operators()


@dataclasses.dataclass(eq=False)
class Input:
    handle: Any  # a tensor, a scalar or a vector
    place: Place
    dtype: str
    shape: list[int] = dataclasses.field(default_factory=list)  # -1 is any size
    order: list[int] = dataclasses.field(default_factory=list)  # of dims, the outermost first
    expanded: list[int] = dataclasses.field(default_factory=list)  # the dims of stride 0


@dataclasses.dataclass(eq=False)
class Call:
    name: str
    bound: inspect.BoundArguments
    results: list[Handle]
    place: Place


@dataclasses.dataclass(eq=False)
class Output:
    handle: Handle
    place: Place
    written: Tensor | None  # the input that it goes to, in place of being returned
    stride_order: list[int] | None


# Keywords that releases spell differently, and what each may stand for.
_SYNONYMS = {"axes": "dims", "axis": "dims", "dim": "dims", "keep_dim": "keepdim"}
_SYNONYMS |= dict.fromkeys(["output_shape", "new_shape", "size"], "shape")
_SYNONYMS |= {"arg1": "arg", "arg2": "other", "min_val": "low", "max_val": "high"}
_SYNONYMS |= {"log_sumexp": "logsumexp"}
_IGNORED = ("original_shape", "rng_seed", "rng_offset")


def _has_old_options(args: tuple[Any, ...], is_direct: bool) -> bool:
    """Of sdpfa_fwd, where a bias and a mask have come before them. Two Nones fit both forms."""
    given = [x for x in args[3:5] if x is not None]
    is_possible = len(args) <= 3 + len(attention.OLD_OPTIONS)
    return is_possible and (not isinstance(given[0], Tensor) if given else not is_direct)


def _bound(name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> inspect.BoundArguments:
    signature = inspect.signature(OPS[name][0])
    keywords = {
        key if key in signature.parameters else _SYNONYMS.get(key, key): value
        for key, value in keywords.items()
        if key not in _IGNORED
    }
    has_old_shape = len(args) + len(keywords) == 3 and len(args) > 1
    if name in ("reshape", "view", "squeeze") and has_old_shape:
        last = [*args, *keywords.values()][-1]
        args = args if isinstance(last, bool) else args[:1] + args[2:]
    if name in ("sum", "prod", "max", "min") and args and isinstance(args[-1], DataType):
        args, keywords = args[:-1], keywords | {"dtype": args[-1]}
    return signature.bind(None, *args, **keywords)


def _rank_of(name: str, arguments: dict[str, Any]) -> int | None:
    ranks = [x.ndim for x in leaves(arguments) if isinstance(x, Tensor)]
    for listed in ("shape", "is_broadcast_dim"):
        if listed in arguments:
            return len(arguments[listed])
    if name == "iota":
        return 1
    if name == "size" or not ranks:
        return None
    if name in ("sum", "prod", "max", "min", "var", "var_mean", "welford", "squeeze"):
        dims = arguments.get("dims")
        count = 1 if isinstance(dims, int) else len(dims or range(ranks[0]))
        return ranks[0] if arguments.get("keepdim") else max(ranks[0] - count, 0)
    if name == "grouped_mm":
        return 3 if ranks[0] == ranks[1] else 2
    if name == "matmul":
        return max(ranks) - ranks.count(1) if max(ranks) > 1 else 0
    change = {"select": -1, "embedding_fwd": 1, "index_select": 0, "linear": 0}
    return ranks[0] + change[name] if name in change else max(ranks)


@dataclasses.dataclass(eq=False)
class Record:
    place: Place
    is_direct: bool = False  # it was defined with nvfuser_direct
    inputs: list[Input] = dataclasses.field(default_factory=list)
    constants: list[tuple[Scalar, Any, str]] = dataclasses.field(default_factory=list)
    calls: list[Call] = dataclasses.field(default_factory=list)
    outputs: list[Output] = dataclasses.field(default_factory=list)

    def check_own(self, arguments: Any) -> None:
        if any(isinstance(x, Handle) and x.record is not self for x in leaves(arguments)):
            raise ValueError("a value comes from another definition")

    def call(self, name: str, /, *args: Any, **keywords: Any) -> Any:
        place = Place.of_caller()
        with place.blamed(f"fd.ops.{name}"):
            if name == "sdpfa_fwd" and _has_old_options(args, self.is_direct):
                args, keywords = args[:3], dict(zip(attention.OLD_OPTIONS, args[3:])) | keywords
            bound = _bound(name, args, keywords)
            self.check_own(bound.arguments)
            rank = _rank_of(name, bound.arguments)
        kind = Scalar if rank is None else Tensor
        results: list[Handle] = [kind(self, rank) for _ in range(OPS[name][1])]
        self.calls.append(Call(name, bound, results, place))
        return results[0] if len(results) == 1 else tuple(results)
