"""What tgdb reads in XLA's own text: the passes of a compile, and its fusions."""

from __future__ import annotations

import collections
import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

_COMPUTATION = re.compile(r"^(ENTRY )?%?([\w.\-]+) [^\n]*\{\n(.*?)^\}", re.M | re.S)
_INSTRUCTION = re.compile(r"^ +(ROOT )?%?([\w.\-]+) = (?:\(.*?\)|\S+) ([\w\-]+)\((.*)", re.M)
_LABEL = re.compile(r'op_name="((?:[^"\\]|\\.)*)"')
_METADATA = re.compile(r', metadata=\{(?:[^"}]|"(?:[^"\\]|\\.)*")*\}')
_DUMP = re.compile(r"\.\d{4,}\.(.+)\.after_(.+)\.before_.+\.txt")
_NO_WORK = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast"}


def node_in(label: str) -> str:
    """For a module that tgdb has written."""
    return re.split("[,/]", label)[0]


def marked(text: str) -> str:
    """Only the computations, with each line's metadata replaced by the name of its node."""

    def mark(line: str) -> str:
        found = _LABEL.search(line)
        return _METADATA.sub("", line) + (f"  # {node_in(found[1])}" if found else "")

    computations = (x[0].split("\n") for x in _COMPUTATION.finditer(text))
    return "\n".join("".join(f"{mark(line)}\n" for line in lines) for lines in computations)


@dataclasses.dataclass
class Kernel:
    name: str
    source: str
    labels: list[str]  # of the ops in it


class Program:
    """After all passes."""

    def __init__(self, text: str) -> None:
        found = list(_COMPUTATION.finditer(text))
        self.bodies = {x[2]: x[0] for x in found}
        self.entry = next((x[0] for x in found if x[1]), "")
        self.kernels = list(self._kernels_of(self.entry))

    def _with_callees(self, text: str) -> str:
        callees = re.findall(r"(?:calls|to_apply)=%?([\w.\-]+)", text)
        return "\n".join(
            [*(self._with_callees(self.bodies.get(x, "")) for x in dict.fromkeys(callees)), text]
        )

    def _kernels_of(self, computation: str) -> Iterator[Kernel]:
        for line in _INSTRUCTION.finditer(computation):
            if line[3] in ("while", "conditional", "call"):
                for name in re.findall(r"%([\w.\-]+)", line[4]):
                    yield from self._kernels_of(self.bodies.get(name, ""))
            elif line[3] not in _NO_WORK:
                source = self._with_callees(line[0])
                working = (x[4] for x in _INSTRUCTION.finditer(source) if x[3] != "parameter")
                yield Kernel(
                    line[2].replace(".", "_"),
                    source,
                    [x for own in working for x in _LABEL.findall(own)],
                )

    def kernel_by_label(self) -> dict[str, str]:
        """Of each label that only one kernel has."""
        names = collections.defaultdict(set)
        for kernel in self.kernels:
            for label in kernel.labels:
                names[label].add(kernel.name)
        return {label: own.pop() for label, own in names.items() if len(own) == 1}

    def result_kernels(self, count: int) -> list[str | None]:
        """The one that writes each result, where that is plain."""
        lines = {x[2]: x for x in _INSTRUCTION.finditer(self.entry)}
        root = next((x for x in lines.values() if x[1]), None)
        if not root:
            return [None] * count
        names = (
            re.findall(r"%([\w.\-]+)", root[4].partition(")")[0])
            if root[3] == "tuple"
            else [root[2]] * count
        )

        def writer(name: str) -> str | None:
            line = lines.get(name)
            operand = line and re.search(r"%([\w.\-]+)", line[4])
            if line and operand and line[3] in _NO_WORK:
                return writer(operand[1])
            return name.replace(".", "_") if line and line[3] not in _NO_WORK else None

        return [*map(writer, names)] if len(names) == count else [None] * count


def passes_in(folder: Path) -> Iterator[tuple[str, str]]:
    """Of a dump, the first text and then each pass that changed it."""
    last = None
    for path in sorted(folder.glob("*.txt")):
        found = _DUMP.search(path.name)
        text = marked(path.read_text(errors="replace")) if found else last
        if found and text != last and (last is None or found[2] != "pipeline-start"):
            yield "hlo" if last is None else found[2], text or ""
            last = text
