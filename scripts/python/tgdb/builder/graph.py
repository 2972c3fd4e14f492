"""Collects the statements of a graph, and spells them as .tg text."""

import contextlib
import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..dtypes import DTYPE_NAMES
from ..errors import UnavailableError
from .data import DataPolicy, write_atomically
from .terms import Dim, Formula, Name, Source, Type, Word

_RESERVED = {"tg", "target", "option", "size", "scalar", "input", "const", "storage", "output"}
_RESERVED |= {"expect", "none", "true", "false", "inf", "nan", "_", *DTYPE_NAMES}
_RESERVED |= {"contiguous_format", "preserve_format", "channels_last", "channels_last_3d"}
_RESERVED |= {"__metadata__"}  # names are also keys of safetensors, which keeps this for itself


@dataclasses.dataclass(eq=False)
class Declaration:
    word: str  # size, scalar, input, const or storage
    name: Name
    data: Any  # a number, a Source, the Name of a storage, or a _Kept
    type: Type | None = None
    offset: int = 0
    device: str = ""  # "cpu" keeps it on the host


@dataclasses.dataclass
class Original:
    """The node of an imported model that some calls spell. See core/ir/original.h."""

    language: str
    label: str
    operands: Sequence[Name | None]
    results: Sequence[Name | None]
    text: str


@dataclasses.dataclass(eq=False)
class Call:
    results: list[Name]
    op: str
    args: Sequence[Any]
    keywords: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    types: Sequence[Type] = ()  # one for each result, or none
    opacity: str = ""  # "auto" or "opaque"
    device: str = ""  # "cpu" or "device", for the result
    origin: tuple[str, int] | None = None  # a file and a line
    original: Original | None = None  # on the last of the calls that give its results


@dataclasses.dataclass(eq=False)
class Region:
    """A graph that a call takes as an argument. It sees only its parameters and the sizes."""

    name: Name
    parameters: dict[Name, Type]
    calls: list[Call] = dataclasses.field(default_factory=list)
    outputs: list[Name | None] = dataclasses.field(default_factory=list)
    # The values to assume for integer parameters that serve as sizes.
    stand_ins: dict[Name, int] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class _Kept:
    tensor: Any  # as the data policy holds it


def _escaped(text: str) -> str:
    text = text.replace("\\", "\\\\").replace('"', '\\"')
    return re.sub(r"[\x00-\x1f\x7f]", lambda c: f"\\x{ord(c[0]):02x}", text)


def _names_in(item: Any) -> Iterator[Name]:
    item = item.meaning if isinstance(item, Dim) else item
    if isinstance(item, Name):
        yield item
    elif isinstance(item, (Formula, list, tuple)):
        for inner in item.operands if isinstance(item, Formula) else item:
            yield from _names_in(inner)


def _regions_in(item: Any) -> Iterator[Region]:
    if isinstance(item, Region):
        yield item
    for inner in item if isinstance(item, (list, tuple)) else []:
        yield from _regions_in(inner)


def _read_by(call: Call) -> Iterator[Name]:
    """With what its regions read from around them."""
    given = [*call.args, *call.keywords.values()]
    yield from _names_in(given)
    for region in _regions_in(given):
        yield from _free_names(region)


def _free_names(region: Region) -> list[Name]:
    own = {*region.parameters, *(name for call in region.calls for name in call.results)}
    read = [*(name for call in region.calls for name in _read_by(call)), *_names_in(region.outputs)]
    return [name for name in dict.fromkeys(read) if name not in own]


def _needed(calls: list[Call], used: set[Name | None]) -> list[Call]:
    """Adds what they read to `used`."""
    needed = []
    for call in reversed(calls):
        if call.original:
            used.update([*call.original.operands, *call.original.results])
        if used.intersection(call.results):
            for region in _regions_in([*call.args, *call.keywords.values()]):
                region.calls = _needed(region.calls, set(region.outputs))
            used.update(_read_by(call))
            needed.append(call)
    return needed[::-1]


class Builder:
    def __init__(self, data: DataPolicy, prunes: bool = False) -> None:
        """With `prunes`, the calls and constants that no output needs are left out. Until the
        end they then take no names, and what a Name wants may still change."""
        self.data, self.prunes = data, prunes
        self.comment = self.target = ""
        self.options: dict[str, Any] = {}
        self.declarations: dict[Name, Declaration] = {}
        self.calls: list[Call] = []
        self.outputs: list[Name | None] = []
        self._expected: dict[Name, _Kept] = {}
        self._spelt: dict[Name, str] = {}
        self._taken = set(_RESERVED)

    def declare(self, word: str, wanted: str, data: Any, *clauses: Any, **more: Any) -> Name:
        """`data` may be a tensor. The other arguments are those of a Declaration."""
        name = Name(wanted)
        if not isinstance(data, (int, float, complex, Source, Name)):
            data = _Kept(self.data.keep(data))
        self.declarations[name] = Declaration(word, name, data, *clauses, **more)
        if not self.prunes or word != "const":
            self.spell(name)
        return name

    def add(self, call: Call) -> list[Name]:
        self.calls.append(call)
        if not self.prunes:
            self.spell(call.results)
        return call.results

    @contextlib.contextmanager
    def region(self, wanted: str, parameters: Mapping[Name, Type]) -> Iterator[Region]:
        """The calls that the block adds go to a new region, whose outputs it must set."""
        region, outer = Region(Name(wanted), dict(parameters)), self.calls
        self.calls = region.calls
        try:
            yield region
        finally:
            self.calls = outer

    def captures(self, regions: Sequence[Region], type_of: Callable[[Name], Type]) -> list[Name]:
        """What the regions of one call read from around them, but for the declared sizes. Each
        gets all of it as its last parameters, and the call must pass it as its last operands."""
        sizes = {name for name, own in self.declarations.items() if own.word == "size"}
        free = dict.fromkeys(x for own in regions for x in _free_names(own) if x not in sizes)
        for region in regions:
            region.parameters |= {name: type_of(name) for name in free}
        return list(free)

    def expect(self, name: Name, tensor: Any) -> None:
        self._expected[name] = _Kept(self.data.keep(tensor))

    def spell(self, item: Any) -> str:
        """A name or any other argument. The first to be spelt get the names that they want."""
        item = item.meaning if isinstance(item, Dim) else item
        if item is None or isinstance(item, (int, float)):
            return str(item).lower()
        if isinstance(item, (list, tuple)):
            return f"[{', '.join(map(self.spell, item))}]"
        if isinstance(item, Region):
            return self.spell(item.name)
        if isinstance(item, Name):
            return self._spelt.get(item) or self._first_spelling(item)
        if isinstance(item, str):
            return item if isinstance(item, Word) else f'"{_escaped(item)}"'
        if isinstance(item, complex):
            return self._applied("complex", [item.real, item.imag], {})
        if isinstance(item, Source):
            return self._applied(item.function, item.args, item.keywords)
        if isinstance(item, Formula):
            return self._formula(item)
        raise UnavailableError(f"a graph cannot hold an argument of type {type(item).__name__}")

    def _first_spelling(self, name: Name) -> str:
        stem = re.sub(r"\W", "_", name.wanted.strip("/"), flags=re.ASCII)
        text = stem = f"p{stem}" if not stem or stem[0].isdigit() else stem
        serial = 0
        while text in self._taken:
            serial += 1
            text = f"{stem}_{serial}"
        self._taken.add(text)
        self._spelt[name] = text
        return text

    def _applied(self, function: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> str:
        named = (f"{key}={self.spell(value)}" for key, value in keywords.items())
        return f"{function}({', '.join([*map(self.spell, args), *named])})"

    def _formula(self, formula: Formula) -> str:
        if formula.operator in ("min", "max"):
            return self._applied(formula.operator, formula.operands, {})
        parts = map(self.spell, formula.operands)
        sign = "*" if formula.operator == "*" else f" {formula.operator} "
        return sign.join(part if re.fullmatch(r"\w+", part) else f"({part})" for part in parts)

    def _typed(self, name: Name, type_: Type | None) -> str:
        text = self.spell(name) + (f": {type_.dtype}" if type_ else "")
        if type_ and type_.sizes is not None:
            text += self.spell(type_.sizes)
        if type_ and type_.strides is not None:
            text += f" strides {self.spell(type_.strides)}"
        return text

    def _declaration_line(self, own: Declaration, placed: Mapping[str, Any]) -> str:
        line = f"{own.word} {self._typed(own.name, own.type)}"
        line += f" offset {own.offset}" if own.offset else ""
        line += f" on {own.device}" if own.device else ""
        data = placed.get(self.spell(own.name), own.data)
        return f"{line} {'in' if isinstance(data, Name) else '='} {self.spell(data)}"

    def _call_line(self, call: Call) -> str:
        types: Sequence[Type | None] = call.types or [None] * len(call.results)
        line = ", ".join(map(self._typed, call.results, types)) + " = "
        line += f"{call.opacity} " if call.opacity else ""
        line += self._applied(call.op, call.args, call.keywords)
        line += f" on {call.device}" if call.device else ""
        line += f"  @ {self.spell(call.origin[0])}:{call.origin[1]}" if call.origin else ""
        if own := call.original:
            parts = [own.label, own.operands, own.results, own.text]
            line += f"  as {self._applied(own.language, parts, {})}"
        return line

    def _region_lines(self, call: Call, written: set[Region]) -> Iterator[str]:
        """Those that the call needs before it, and that are not `written` yet."""
        for region in _regions_in([*call.args, *call.keywords.values()]):
            if region in written:
                continue
            written.add(region)
            for inner in region.calls:
                yield from self._region_lines(inner, written)
            parameters = [
                self._typed(name, type_)
                + (f" = {region.stand_ins[name]}" if name in region.stand_ins else "")
                for name, type_ in region.parameters.items()
            ]
            yield f"region {self.spell(region)}({', '.join(parameters)}) {{"
            yield from (f"  {self._call_line(inner)}" for inner in region.calls)
            yield f"  output {', '.join(map(self.spell, region.outputs))}"
            yield "}"

    def _prune(self) -> None:
        used = set(self.outputs)
        self.calls = _needed(self.calls, used)
        self.declarations = {
            name: x for name, x in self.declarations.items() if x.word != "const" or name in used
        }

    def text(self, path: Path | None = None) -> str:
        """With the `path` of the graph's file, the data policy may put files beside it."""
        if self.prunes:
            self._prune()
        outputs = ", ".join(map(self.spell, self.outputs)) or "none"
        written: set[Region] = set()
        calls = [
            line
            for call in self.calls
            for line in [*self._region_lines(call, written), self._call_line(call)]
        ]
        expected = {f"{self.spell(name)}:recorded": name for name in self._expected}
        given = {self.spell(name): own.data for name, own in self.declarations.items()}
        given |= {key: self._expected[name] for key, name in expected.items()}
        kept = {key: data.tensor for key, data in given.items() if isinstance(data, _Kept)}
        placed = self.data.place(kept, path)
        lines = ["tg 1"]
        lines += [f"# {_escaped(self.comment)}"] if self.comment else []
        lines += [f"target {self.target}"] if self.target else []
        lines += [f"option {key} = {self.spell(x)}" for key, x in sorted(self.options.items())]
        lines += [self._declaration_line(own, placed) for own in self.declarations.values()]
        lines += [*calls, f"output {outputs}"]
        lines += [f"expect {self.spell(x)} = {self.spell(placed[k])}" for k, x in expected.items()]
        return "\n".join([*lines, ""])

    def write(self, path: Path) -> None:
        write_atomically(path, [self.text(path).encode(errors="replace")])
