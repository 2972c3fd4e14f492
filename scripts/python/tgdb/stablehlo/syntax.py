"""MLIR's generic form, which is the same for every dialect. MLIR itself has printed the text."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from ..errors import InputError, UnavailableError

_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_HEAD = re.compile(r'(?:(%[^=]*) = )?"([\w.]+)"\(([^)]*)\)')
_BRACKETS = re.compile(r"->|[<(\[{>)\]},]")


@dataclasses.dataclass(eq=False)
class Value:
    type: str
    location: str = ""  # of an argument


@dataclasses.dataclass(eq=False)
class Block:
    arguments: list[Value] = dataclasses.field(default_factory=list)
    ops: list[Op] = dataclasses.field(default_factory=list)  # the last is its return


@dataclasses.dataclass(eq=False)
class Op:
    name: str
    operands: list[Value]
    results: list[Value]
    attributes: dict[str, str] = dataclasses.field(default_factory=dict)  # as they are written
    regions: list[Block] = dataclasses.field(default_factory=list)
    location: str = ""

    def walk(self) -> Iterator[Op]:
        yield self
        for region in self.regions:
            for op in region.ops:
                yield from op.walk()

    def all_operands(self) -> list[Value]:
        """Its own, and then what its regions read from around it."""
        inner = [*self.walk()][1:]
        defined = {x for op in inner for x in op.results}
        defined |= {x for op in self.walk() for region in op.regions for x in region.arguments}
        captured = dict.fromkeys(x for op in inner for x in op.operands if x not in defined)
        return [*self.operands, *captured]

    def copied(self, values: dict[Value, Value], retype: Callable[[str], str] = str) -> Op:
        """`values` gives the new value for each old one, and gets those that this defines."""

        def define(old: Sequence[Value]) -> list[Value]:
            values.update((x, Value(retype(x.type), x.location)) for x in old)
            return [values[x] for x in old]

        regions = [
            Block(define(region.arguments), [op.copied(values, retype) for op in region.ops])
            for region in self.regions
        ]
        operands, attributes = [values[x] for x in self.operands], dict(self.attributes)
        return Op(self.name, operands, define(self.results), attributes, regions, self.location)


def _masked(text: str) -> str:
    """Of the same length, with nothing inside its strings."""
    return _STRING.sub(lambda x: f'"{"_" * (len(x[0]) - 2)}"', text) if '"' in text else text


def split(text: str) -> list[str]:
    """At its commas, but for those inside brackets or strings."""
    parts, start, depth = [], 0, 0
    for mark in _BRACKETS.finditer(_masked(text)):
        depth += (mark[0] in "<([{") - (mark[0] in ">)]}")
        if mark[0] == "," and not depth:
            parts.append(text[start : mark.start()].strip())
            start = mark.end()
    return [*parts, text[start:].strip()] if text.strip() else []


def entries(text: str) -> dict[str, str]:
    """Of `a = 1, b = [2]`."""
    return {name: value for name, _, value in (part.partition(" = ") for part in split(text))}


def _without_location(text: str) -> tuple[str, str]:
    place = _masked(text).find(" loc(")
    return (text, "") if place < 0 else (text[:place], text[place + 5 : -1])


def _attributes_in(text: str) -> dict[str, str]:
    """Of `<{...}> {...}`, where each may be absent."""
    text, masked = text.strip(), _masked(text.strip())
    if not text.startswith("<{"):
        return entries(text[1:-1])
    end = masked.rfind("}> {") if masked.endswith("}") else len(text) - 2
    return entries(text[2:end]) | _attributes_in(text[end + 2 :])


@functools.lru_cache(4096)
def _result_types(signature: str) -> list[str]:
    results = split(signature.replace(") -> ", "), ", 1))[1]
    return split(results[1:-1]) if results.startswith("(") else [results]


class _Parser:
    def __init__(self, text: str, values: Mapping[str, Value]) -> None:
        self.lines, self.values = iter(text.split("\n")), dict(values)

    def _arguments(self, header: str) -> list[Value]:
        arguments = []
        for part in split(header.partition("(")[2][:-2]):
            name, _, rest = part.partition(": ")
            arguments.append(Value(*_without_location(rest)))
            self.values[name] = arguments[-1]
        return arguments

    def _regions(self) -> tuple[list[Block], str]:
        """With the rest of the line that closes them."""
        regions = [Block()]
        for line in map(str.strip, self.lines):
            if line.startswith("})"):
                return regions, line[2:]
            if line == "}, {":
                regions.append(Block())
            elif line.startswith("^") and regions[-1].ops:
                raise UnavailableError("tgdb cannot read a region with several blocks")
            elif line.startswith("^"):
                regions[-1].arguments = self._arguments(line)
            elif line:
                regions[-1].ops.append(self.op(line))
        raise ValueError("a region does not end")

    def op(self, line: str) -> Op:
        head = _HEAD.match(line)
        if not head:
            raise ValueError(f"no op: {line[:60]}")
        op, rest = Op(head[2], [self.values[x] for x in split(head[3])], []), line[head.end() :]
        if rest.endswith("({"):
            op.attributes = _attributes_in(rest[:-2])
            op.regions, rest = self._regions()
        rest, op.location = _without_location(rest)
        colon = _masked(rest).rindex(" : (")
        op.attributes |= _attributes_in(rest[:colon])
        op.results = [Value(kind) for kind in _result_types(rest[colon + 3 :])]
        names = []
        for name, _, count in (part.partition(":") for part in split(head[1] or "")):
            names += [f"{name}#{k}" for k in range(int(count))] if count else [name]
        self.values.update(zip(names, op.results, strict=True))
        return op


def parse(text: str, values: Mapping[str, Value] | None = None) -> Op:
    """One op, which may read these values."""
    parser = _Parser(text.strip(), values or {})
    try:
        return parser.op(next(parser.lines))
    except (KeyError, ValueError, IndexError) as error:
        raise InputError(f"this is not MLIR's generic form ({error})") from error


def quoted(text: str) -> str:
    data = text.encode(errors="replace")
    return (
        '"'
        + "".join(chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\{c:02X}" for c in data)
        + '"'
    )


def unquoted(literal: str) -> str:
    def character(escape: re.Match[bytes]) -> bytes:
        return bytes.fromhex(escape[1].decode()) if len(escape[1]) == 2 else escape[1]

    return re.sub(rb"\\([0-9A-Fa-f]{2}|.)", character, literal[1:-1].encode()).decode(
        errors="replace"
    )


def _located(text: str, location: str) -> str:
    return f"{text} loc({location})" if location else text


def printed(op: Op, names: dict[Value, str], indent: str = "") -> str:
    """`names` has those of the values that it reads, and gets the others."""

    def define(values: Sequence[Value]) -> list[str]:
        return [names.setdefault(x, f"%v{len(names)}") for x in values]

    def block(region: Block) -> str:
        own = zip(define(region.arguments), region.arguments)
        header = ", ".join(_located(f"{name}: {x.type}", x.location) for name, x in own)
        lines = [f"{indent}^bb0({header}):"] if header else []
        return "\n".join([*lines, *(printed(inner, names, f"{indent}  ") for inner in region.ops)])

    text = f'"{op.name}"({", ".join(names[x] for x in op.operands)})'
    if op.regions:
        text += " ({\n" + f"\n{indent}}}, {{\n".join(map(block, op.regions)) + f"\n{indent}}})"
    if op.attributes:
        text += f" {{{', '.join(f'{k} = {x}' if x else k for k, x in op.attributes.items())}}}"
    operands, results = (", ".join(x.type for x in xs) for xs in (op.operands, op.results))
    text = _located(f"{text} : ({operands}) -> ({results})", op.location)
    return f"{indent}{', '.join(define(op.results))} = {text}" if op.results else indent + text
