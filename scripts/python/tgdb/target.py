"""What a compiler implements to be a target of tgdb; docs/compilers.md has an example."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .errors import CrashError, InputError, UnavailableError
from .graph import Edit, Graph, Node, PyTorchSource, Size, Value

__all__ = [
    "Buffer",
    "CrashError",
    "Edit",
    "Format",
    "Graph",
    "InputError",
    "Kernel",
    "Layer",
    "Node",
]
__all__ += ["PyTorchSource", "Result", "Size", "Stage", "Switch", "Target"]
__all__ += ["UnavailableError", "Value"]


@dataclasses.dataclass
class Kernel:
    name: str
    source: str  # its code. A line that ends in `; // NAME` or `  # NAME` computes that source node
    nodes: Sequence[str] = ()  # the source nodes that it computes
    seconds: float | None = None  # that this launch of it took
    levels: Mapping[str, str] = dataclasses.field(default_factory=dict)  # files, as by "ptx"
    can_be_edited: bool = False  # a changed source then comes in `graph.edits`


@dataclasses.dataclass
class Buffer:
    name: str
    type: str  # as in f32[2, 3]
    bytes: int
    memory: str  # the first buffer that had its memory
    kernel: str  # that writes it
    node: str = ""  # the source node whose value it holds


@dataclasses.dataclass
class Stage:
    """The program after a pass. A line that ends in `  # NAME` comes from that source node.

    A pass that applies several rules may give a stage for each, under one name.
    """

    name: str
    text: str
    rule: str = ""  # by default, the name
    node: str | None = None  # that it changed, or "" for none; by default, the first changed line's
    kernels: Sequence[Kernel] = ()  # of the last stage, one for each launch
    buffers: Sequence[Buffer] = ()  # of the last stage
    # In place of `text`: the lines of the last one that it changes, from 0. "" removes one.
    changed_lines: Mapping[int, str] | None = None
    is_optional: bool = False  # `disable` may put its rule in `graph.disabled`
    is_of_kernels: bool = False  # as are all later stages


@dataclasses.dataclass
class Layer:
    """A part of the compiler that can be switched off: in its named parts, or else whole."""

    name: str
    parts: Sequence[str] = ()
    parent: str | None = None  # the layer that it lies in, which must come earlier
    places: Sequence[str] = ()  # if the parts are the user's own code, the FILE:LINE of each
    alibi: str | None = None  # a layer that clears this one, if it cures the failure too
    is_only_for_programs: bool = False  # this graph's compile does not use it, but a program's may
    is_local: bool = False  # its parts' names hold in this graph alone, so they are no workaround


class Switch(list[str]):
    """The parts of `layer` that are switched off. With nothing off, `layer` is None."""

    def __init__(self, parts: Iterable[str] = (), layer: str | None = None) -> None:
        super().__init__(parts)
        self.layer = layer


@dataclasses.dataclass(eq=False, repr=False)
class Result(list[Any]):
    """The list of a run's outputs, with what else the run can tell. Values go by their names."""

    outputs: dataclasses.InitVar[Iterable[Any]]
    values: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # as they were stored
    kernels: Mapping[str, str] = dataclasses.field(default_factory=dict)  # the one that wrote each
    varies: bool | None = None  # whether a second call of the same code gave other bits
    rules: Collection[str] = ()  # that the compile applied
    product_error: float = 0  # relative, in each term of an f32 product, as with TF32
    flushes_subnormals: bool = False  # any op may take or give 0 in place of one
    has_rough_functions: bool = False  # its sinh, lgamma and a few more err as much as XLA's
    shows_all_stored: bool = False  # what `values` lacks was never in memory
    is_read_as_stored: bool = False  # no op had more digits of an operand than its dtype holds
    is_guessed: bool = False  # which value a buffer holds was inferred, and may be mistaken
    nearly_stored: Collection[str] = ()  # stored by a library call, but for a bias
    # Of PyTorch source, by the places of its storages: the contents of those that it should not
    # have written; and for each output, k if it lies in storage k, or -1 - k if on output k.
    stray_writes: Mapping[int, Any] = dataclasses.field(default_factory=dict)
    owners: Sequence[int] = ()
    wrong_gradient: str | None = None  # in words, where the graph's history has a backward pass

    def __post_init__(self, outputs: Iterable[Any]) -> None:
        self.extend(outputs)


class Adapter:
    """A compiler or a format. tgdb spells each op that it declines in the basic ops."""

    ops: Collection[str] | None = None  # those that it takes as they are written; None is all
    basic_ops: Collection[str] = ()  # those that it takes only in the forms that tgdb spells
    reads_mlir = False  # then `graph.mlir` has the graph in the torch dialect
    reads_pytorch = False  # then the graph has only `pytorch`, and tensors are PyTorch's
    takes_regions = False  # then a control op may come whole, with a Graph for each of its regions
    # A graph that was imported from one of these formats, between spaces, comes as its own nodes.
    language = ""

    def takes(self, node: Node) -> bool:
        """Inputs have no data yet. A scalar that is not a literal is passed as a tensor."""
        has_scalar = any(value.is_scalar for value in [*node.operands, *node.results])
        is_plain = self.reads_mlir or not has_scalar or node.op == "scalar_tensor"
        return is_plain and (self.ops is None or node.op in self.ops)


class Target(Adapter):
    """Only `run` is needed. An exception from it is a `crash`, but for tgdb's own three."""

    variant = ""  # what follows the name and a colon in --on
    raises_crash_errors = False  # then any other exception is its own slip, and no finding

    def describe(self) -> str:
        """Its version, for reports."""
        return type(self).__name__

    def run(self, graph: Graph, switched_off: Switch) -> Sequence[Any]:
        """Gives an array for each output, in a list or a `Result`."""
        raise NotImplementedError

    def stages(self, graph: Graph) -> Iterable[Stage]:
        """For `next`, `list` and `changes`."""
        return []

    def generate(self, graph: Graph) -> str | None:
        """What `lower` prints."""
        texts = [stage.text for stage in self.stages(graph)]
        return texts[-1] if texts else None

    def isolate(self, graph: Graph, launch: int, folder: Path) -> None:
        """Saves a launch, given by its number, and writes command.json for a debugger."""
        raise UnavailableError("this target cannot replay a kernel alone")

    def write_repro(
        self, graph: Graph, path: Path, expected: Sequence[Any], bounds: Sequence[Any]
    ) -> Path | None:
        """A script that fails while an output is out of bounds. Gives the path of a second file."""
        raise UnavailableError("this target has no repro of its own")

    def stage_value(self, graph: Graph, count: int, name: str) -> Any:
        """For `print`: a value that the source lacks, after `count` changing stages."""
        raise InputError(f"no value is named '{name}'; only the source's can be shown")

    def switches(self, graph: Graph) -> Mapping[str, Sequence[str]]:
        """For `bisect`: by layer, the milder first, the names of what can be switched off."""
        return {}

    def layers(self, graph: Graph) -> Iterable[Layer]:
        """In place of `switches`, for layers that lie inside others."""
        return [Layer(name, parts) for name, parts in self.switches(graph).items()]

    def spell_switch(self, switched_off: Switch) -> str:
        """How a user of the compiler would do that."""
        return f"switch off {', '.join(switched_off) or switched_off.layer}"


class Format(Adapter):
    """A kind of file."""

    def import_graphs(self, request: dict[str, Any]) -> dict[str, Any]:
        """The reply that core/io/load_import.c reads. By default, a file holds one graph."""
        path, destination = Path(request["path"]), Path(request["folder"]) / "graph.tg"
        settings = dict(setting.partition("=")[::2] for setting in request["settings"])
        notes = self.read(path, settings, destination)
        graphs = [{"path": str(destination), "label": path.name}]
        return {"graphs": graphs, "notes": notes}

    def read(self, path: Path, settings: Mapping[str, str], destination: Path) -> list[str]:
        """Writes a .tg file, and gives notes for the user."""
        raise NotImplementedError

    def reimport(self, graph: Graph, edit: Mapping[str, Any], lent: Sequence[Any]) -> str:
        """For one with a `language`: the .tg text after an edit of core/reduce/reimport.c."""
        raise NotImplementedError

    def write(self, graph: Graph, path: Path) -> Path | None:
        """Gives the path of a second file, if the data needs one."""
        raise NotImplementedError
