"""A graph as a target gets it: ATen ops on values with no writes, or else PyTorch source."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any


class Size(int):
    """An integer that follows from symbolic sizes. As an int, it has its present value.

    It is either a `symbol`, or one of + * // % min max on two `operands`.
    """

    symbol: str | None = None
    operator: str | None = None
    operands: Sequence[int] = ()


@dataclasses.dataclass(eq=False)
class Value:
    name: str
    dtype: str  # as in a .tg file
    shape: list[int]
    strides: list[int]  # in PyTorch. They change no result
    is_scalar: bool  # a Python number: of rank 0, and weak in type promotion
    is_constant: bool  # an input that is known at compile time
    is_on_host: bool
    data: Any = None  # of an input: a NumPy array


@dataclasses.dataclass(eq=False)
class Node:
    op: str
    # By ATen's names and in its order, defaults filled. A dtype or a memory format is its name.
    args: dict[str, Any]
    results: list[Value]
    source: str  # the node of the user's graph that it comes from
    id: int

    @property
    def operands(self) -> list[Value]:
        lists = (arg if isinstance(arg, list) else [arg] for arg in self.args.values())
        return [item for items in lists for item in items if isinstance(item, Value)]


@dataclasses.dataclass
class PyTorchSource:
    """The graph with its views and writes. `tgdb.torch.execute.Program` runs it."""

    text: str  # defines `program` and `make_inputs`. An op's line ends in "  # node N"
    storages: Sequence[Any]  # the inputs' data, which the text gets from `load(place, device)`
    written: Sequence[int]  # the places of those that it writes to, which follow its results
    nodes: Sequence[dict[str, Any]]  # by N: its `name`, and `results` as [name, dtype, shape]
    options: dict[str, Any]
    opaque_ops: Sequence[str]  # by their paths under torch.ops
    opened: Sequence[str] = ()  # the control ops that the text has as the ops that ran in them


@dataclasses.dataclass
class Edit:
    """The user's change to a kernel's source."""

    kernel: str
    original: str
    source: str


def changes_in(request: Mapping[str, Any]) -> tuple[list[str], list[Edit]]:
    """The disabled rules and the edits, as core/target/changes.c writes them."""
    changes = request.get("changes", {})
    return changes.get("disabled", []), [Edit(**x) for x in changes.get("edits", [])]


@dataclasses.dataclass
class Graph:
    inputs: list[Value]
    nodes: list[Node]
    outputs: list[Value]
    mlir: str = ""  # for a target that reads it
    timeout: float = 0  # seconds for a compile or a run, or 0; tgdb gives up after three times that
    # The names of the inputs that the source writes to. The last outputs are their new contents:
    # for a strided one, those of its whole storage, in one row.
    written: Sequence[str] = ()
    pytorch: PyTorchSource | None = None  # for a target that reads it
    wants_values: bool = False  # if not, a run need not keep its inner values
    is_probed: bool = False  # inner values are among its results, to be judged
    is_one_build: bool = False  # its kernels may be built as one file
    notes: list[str] = dataclasses.field(default_factory=list)  # a target adds any for the user
    # A target adds each part that it did not run as written, and why. That rules out a pass.
    unchecked: dict[str, str] = dataclasses.field(default_factory=dict)
    # If it was imported from the adapter's own `language`, that. Its nodes are then those of the
    # file at `path`, or what edits have left of them, with the args `operands` and `text`.
    language: str = ""
    path: str = ""
    disabled: Sequence[str] = ()  # the rules of optional stages that the user has switched off
    edits: Sequence[Edit] = ()

    @property
    def mlir_arguments(self) -> list[Any]:
        """The data for its function. The text holds the other inputs."""
        return [x.data for x in self.inputs if not x.is_constant and not x.is_scalar]


def _decoded(item: Any, values: dict[str, Value]) -> Any:
    if isinstance(item, list):
        return [_decoded(inner, values) for inner in item]
    if not isinstance(item, dict):
        return item
    if "value" in item:
        return values[item["value"]]
    if "imaginary" in item:
        return complex(float.fromhex(item["real"]), float.fromhex(item["imaginary"]))
    if "real" in item:
        return float.fromhex(item["real"])
    size = Size(item["size"])
    size.symbol, size.operator = item.get("symbol"), item.get("operator")
    size.operands = _decoded(item.get("operands", []), values)
    return size


def all_nodes(graph: Graph) -> Iterator[Node]:
    """With those of its regions."""
    for node in graph.nodes:
        yield node
        for arg in node.args.values():
            for item in arg if isinstance(arg, list) else [arg]:
                yield from all_nodes(item) if isinstance(item, Graph) else ()


def _described(description: dict[str, Any], regions: dict[str, Graph]) -> Graph:
    values: dict[str, Value] = {}

    def define(fields: dict[str, Any]) -> Value:
        values[fields["name"]] = Value(**(fields | {"shape": _decoded(fields["shape"], values)}))
        return values[fields["name"]]

    def with_regions(arg: Any) -> Any:
        if isinstance(arg, list):
            return [with_regions(item) for item in arg]
        return regions.get(arg, arg) if isinstance(arg, str) else arg

    def node_from(fields: dict[str, Any]) -> Node:
        args = {name: _decoded(arg, values) for name, arg in fields["args"].items()}
        if "operands" in args:  # only a control op has those
            args = {name: with_regions(arg) for name, arg in args.items()}
        results = [define(result) for result in fields["results"]]
        return Node(fields["op"], args, results, fields["source"], fields["id"])

    inputs = [define(fields) for fields in description["inputs"]]
    nodes = [node_from(fields) for fields in description["nodes"]]
    graph = Graph(inputs, nodes, _decoded(description["outputs"], values))
    graph.language, graph.path = description.get("language", ""), description.get("path", "")
    return graph


def graph_from(request: dict[str, Any], data: Sequence[Any] = ()) -> Graph:
    """Reads what core/format/python/graph_json.c or core/target/python/form_pytorch.c writes."""
    wants_values = request.get("wants_values", False)
    if "pytorch" in request:
        source = PyTorchSource(storages=data, **request["pytorch"])
        graph = Graph([], [], [], pytorch=source, wants_values=wants_values)
        graph.is_one_build = request.get("is_one_build", False)
        graph.is_probed = request.get("is_probed", False)
        return graph
    regions: dict[str, Graph] = {}
    for name, description in request.get("regions", {}).items():
        regions[name] = _described(description, regions)
    graph = _described(request["graph"], regions)
    for value, array in zip(graph.inputs, data):
        value.data = array
    graph.mlir, graph.timeout = request.get("mlir", ""), request.get("timeout", 0)
    graph.written, graph.wants_values = request.get("written", ()), wants_values
    return graph
