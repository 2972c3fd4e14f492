"""The statements of a .tg file, of which only the needed ones are written."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ...arrays import expose
from ...builder.datafile import DataFile
from ...builder.literals import Names, literal


@dataclasses.dataclass(eq=False)
class Name:
    """Of a value. It is made valid and unique when the file is written."""

    wanted: str
    statement: Statement | None = None


class Word(str):
    """Text of our own, such as a dtype, that is written without quotes."""


def _operation(form: str, compute: Callable[[int, int], int]) -> Callable[[Any, Any], Any]:
    def apply(a: Any, b: Any) -> Any:
        value = compute(int(a), int(b))
        return Dim(value, form, a, b) if isinstance(a, Dim) or isinstance(b, Dim) else value

    return apply


def _mirrored(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: operation(b, a)


class Dim(int):
    """An integer that follows from symbolic sizes. As an int, it has its present value."""

    form: str
    parts: tuple[Any, ...]

    def __new__(cls, value: int, form: str, *parts: Any) -> Dim:
        dim = super().__new__(cls, value)
        dim.form, dim.parts = form, parts
        return dim

    __add__ = _operation("({} + {})", operator.add)
    __sub__ = _operation("({} - {})", operator.sub)
    __mul__ = _operation("({} * {})", operator.mul)
    __floordiv__ = _operation("({} // {})", operator.floordiv)
    __mod__ = _operation("({} % {})", operator.mod)
    __radd__, __rsub__, __rmul__ = _mirrored(__add__), _mirrored(__sub__), _mirrored(__mul__)
    __rfloordiv__, __rmod__ = _mirrored(__floordiv__), _mirrored(__mod__)

    def __neg__(self) -> Any:
        return 0 - self


least = _operation("min({}, {})", min)
greatest = _operation("max({}, {})", max)


@dataclasses.dataclass(eq=False)
class Statement:
    """A call, or else a declaration: then `op` is its word, and its one argument is the data."""

    results: list[Name]
    op: str
    args: list[Any]
    keywords: dict[str, Any] = dataclasses.field(default_factory=dict)
    type: tuple[str, Sequence[int]] | None = None
    is_declaration: bool = False


def _names_in(item: Any) -> Iterator[Name]:
    if isinstance(item, Name):
        yield item
    elif isinstance(item, (Dim, list, tuple)):
        for inner in item.parts if isinstance(item, Dim) else item:
            yield from _names_in(inner)


class Program:
    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self._names = Names()
        self._spelt: dict[Name, str] = {}
        self._data = DataFile(expose)

    def add(self, statement: Statement) -> list[Name]:
        self.statements.append(statement)
        for name in statement.results:
            name.statement = statement
        return statement.results

    def declare(self, word: str, wanted: str, data: Any, type_: Any = None) -> Name:
        name = self.add(Statement([Name(wanted)], word, [data], {}, type_, True))[0]
        if word != "const":
            self.spell(name)  # users know these names, so they have the first choice
        return name

    def spell(self, item: Any) -> str:
        if isinstance(item, Name):
            if item not in self._spelt:
                self._spelt[item] = self._names.new(item.wanted.strip("/"))
            return self._spelt[item]
        if isinstance(item, Dim):
            return item.form.format(*map(self.spell, item.parts))
        if isinstance(item, (list, tuple)):
            return f"[{', '.join(map(self.spell, item))}]"
        return item if isinstance(item, Word) else literal(item)

    def _line(self, statement: Statement) -> str:
        left = ", ".join(map(self.spell, statement.results))
        typed = (
            f"{left}: {statement.type[0]}{self.spell(statement.type[1])}"
            if statement.type
            else left
        )
        if statement.is_declaration:
            data = statement.args[0]
            text = data if isinstance(data, Word) else self._data.add(left, data)
            return f"{statement.op} {typed} = {text}"
        keywords = (f"{key}={self.spell(value)}" for key, value in statement.keywords.items())
        return (
            f"{typed} = {statement.op}({', '.join([*map(self.spell, statement.args), *keywords])})"
        )

    def _needed(self, outputs: Iterable[Name]) -> list[Statement]:
        used, needed = set(outputs), []
        for statement in reversed(self.statements):
            if used.intersection(statement.results) or statement.op in ("size", "input"):
                used.update(_names_in([*statement.args, *statement.keywords.values()]))
                needed.append(statement)
        return needed[::-1]

    def write(self, outputs: Sequence[Name], path: Path) -> None:
        last = f"output {', '.join(map(self.spell, outputs))}"
        self._data.write(
            path, "\n".join(["tg 1", *map(self._line, self._needed(outputs)), last, ""])
        )
