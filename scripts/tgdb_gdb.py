"""tgdb's extension for gdb and cuda-gdb. Load it with `source scripts/tgdb_gdb.py`.

It prints graphs, nodes, values and tensors readably, and adds the command `tgdb`. It only reads
memory, and calls nothing in the process, so it works on a core file too.
"""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gdb

MOST_ELEMENTS = 24
# How `struct` reads one element. A bf16 is the upper half of an f32.
FORMATS = {"bool": "?", "u8": "B", "i8": "b", "i16": "h", "i32": "i", "i64": "q"}
FORMATS |= {"f16": "e", "bf16": "2s", "f32": "f", "f64": "d", "c64": "ff", "c128": "dd"}


def text_of(pointer: Any, otherwise: str = "_") -> str:
    return str(pointer.string(errors="replace")) if int(pointer) else otherwise


def items_of(vector: Any) -> list[Any]:
    return [vector["items"][place] for place in range(int(vector["count"]))]


def global_named(name: str) -> Any:
    symbol = gdb.lookup_global_symbol(name)
    if symbol is None:
        raise gdb.GdbError("this is not tgdb, or it was built without debug information")
    return symbol.value()


def dtype_name(dtype: Any) -> str:
    return str(dtype).lower()


def type_text(value: Any) -> str:
    shape = [int(value["shape"][dim]["value"]) for dim in range(int(value["rank"]))]
    return dtype_name(value["dtype"]) + ("" if value["is_scalar"] else str(shape))


def value_text(value: Any) -> str:
    return f"{text_of(value['name'])}: {type_text(value)}"


def arg_text(arg: Any) -> str:
    spellings: dict[str, Callable[[], Any]] = {
        "ARG_VALUE": lambda: text_of(arg["value"]["name"]),
        "ARG_INT": lambda: int(arg["size"]["value"]),
        "ARG_BOOL": lambda: str(bool(arg["flag"])).lower(),
        "ARG_FLOAT": lambda: float(arg["re"]),
        "ARG_COMPLEX": lambda: complex(float(arg["re"]), float(arg["im"])),
        "ARG_STRING": lambda: f'"{text_of(arg["string"])}"',
        "ARG_DTYPE": lambda: dtype_name(arg["dtype"]),
        "ARG_FORMAT": lambda: str(arg["format"]).lower(),
        "ARG_LIST": lambda: f"[{', '.join(map(arg_text, items_of(arg)))}]",
    }
    return str(spellings.get(str(arg["kind"]), lambda: "none")())


def node_text(node: Any) -> str:
    results = ", ".join(map(value_text, items_of(node["results"])))
    if int(node["input"]):
        return f"input {results}"
    args = [arg_text(node["args"][i]) for i in range(int(node["op"]["params"]["count"]))]
    origin = node["origin"]
    where = f'  @ "{text_of(origin["file"])}":{origin["line"]}' if int(origin["file"]) else ""
    return f"{results} = {text_of(node['op']['name'])}({', '.join(args)}){where}"


def graph_text(graph: Any) -> str:
    outputs = [text_of(one["name"]) if int(one) else "none" for one in items_of(graph["outputs"])]
    return "\n".join([*map(node_text, items_of(graph["nodes"])), f"output {', '.join(outputs)}"])


def elements_text(dtype: str, address: int, count: int) -> str:
    layout, shown = struct.Struct("<" + FORMATS[dtype]), min(count, MOST_ELEMENTS)
    memory = gdb.selected_inferior().read_memory(address, shown * layout.size) if shown else b""
    texts = []
    for parts in layout.iter_unpack(bytes(memory)):
        numbers = struct.unpack("<f", bytes(2) + parts[0]) if dtype == "bf16" else parts
        number = complex(*numbers) if len(numbers) == 2 else numbers[0]
        is_narrow = dtype in ("f16", "bf16", "f32", "c64")
        texts.append(f"{number:.8g}" if is_narrow else str(number).lower())
    return f"[{', '.join(texts)}{', ...' * (count > shown)}]"


def tensor_text(tensor: Any) -> str:
    dtype = dtype_name(tensor["dtype"])
    shape = [int(tensor["shape"][dim]) for dim in range(int(tensor["rank"]))]
    return f"{dtype}{shape} = {elements_text(dtype, int(tensor['bytes']), math.prod(shape))}"


PRINTERS = {"Graph": graph_text, "Node": node_text, "Value": value_text, "Tensor": tensor_text}


class Printer:
    def __init__(self, value: Any, show: Callable[[Any], str]) -> None:
        self.value, self.show = value, show

    def to_string(self) -> str:
        """What has been freed, or is half built, must not spoil a backtrace."""
        try:
            return self.show(self.value)
        except (gdb.error, KeyError, OverflowError):
            return "<unreadable>"


def brief_text(pointer: Any) -> str:
    target = pointer.dereference()
    tag = target.type.strip_typedefs().tag
    if tag == "Graph":
        return f"{int(pointer):#x} <a graph of {target['nodes']['count']} nodes>"
    return f"{int(pointer):#x} <{PRINTERS[tag](target).partition(' = [')[0]}>"


def find_printer(value: Any) -> Printer | None:
    """A pointer gets one line, since backtraces are full of them."""
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_PTR and kind.target().strip_typedefs().tag in PRINTERS:
        return None if value.is_optimized_out or not int(value) else Printer(value, brief_text)
    return Printer(value, PRINTERS[kind.tag]) if kind.tag in PRINTERS else None


def frames() -> Iterator[Any]:
    frame = gdb.selected_frame()
    while frame is not None:
        yield frame
        frame = frame.older()


def kernel_line() -> tuple[str, str] | None:
    """The innermost line of generated code that names its node: its place, and that name."""
    for frame in frames():
        place = frame.find_sal()
        path = Path(place.symtab.fullname()) if place.symtab else None
        if path and re.fullmatch(r"[0-9a-f]{32}\.cu?", path.name) and path.exists():
            line = path.read_text(errors="replace").split("\n")[place.line - 1]
            if remark := re.search(r"; // ([\w.]+)", line):
                return f"{path}:{place.line}\n{line.strip()}", remark[1]
    return None


def source_graph() -> Any:
    """A worker has only its plan."""
    lowering, execution = global_named("lowering_now")["lowering"], global_named("execution_now")
    if int(lowering):
        return lowering["source"]
    return execution["graph"] if int(execution) and int(execution["graph"]) else None


def node_named(name: str) -> Any:
    lowering = global_named("lowering_now")["lowering"]
    for graph in (source_graph(), lowering["graph"] if int(lowering) else None):
        for value in items_of(graph["values"]) if graph is not None else []:
            if text_of(value["name"]) == name:
                return value["node"]
    return None


def where_in_lowering(now: Any) -> Iterator[str]:
    lowering = now["lowering"]
    yield f"pass: {text_of(global_named('pass_names')[int(lowering['pass'])])}"
    if int(now["rule"]):
        yield f"rewrite: #{int(lowering['log']['count']) + 1}, {text_of(now['rule']['name'])}"
    if int(now["source"]):
        yield f"source node: {node_text(now['source'])}"


def where_in_kernel(step: Any) -> Iterator[str]:
    yield f"kernel: {step['kernel'].string()}"
    if found := kernel_line():
        node = node_named(found[1])
        yield f"line: {found[0]}"
        yield f"source node: {found[1] if node is None else node_text(node)}"
    elif source_graph() is not None:
        yield f"last source node: {node_text(source_graph()['nodes']['items'][step['node']])}"


def where(_: str) -> str:
    """Say which pass, rewrite, kernel and source node the process is in."""
    now, execution = global_named("lowering_now"), global_named("execution_now")
    if int(now["lowering"]):
        return "\n".join(where_in_lowering(now))
    if int(execution) and int(execution["step"]):
        return "\n".join(where_in_kernel(execution["step"]))
    return "in no pass and no kernel"


def graph(argument: str) -> str:
    """Print the source graph; with `lowered`, the graph that this pass started from."""
    lowering = global_named("lowering_now")["lowering"]
    found = lowering["graph"] if argument == "lowered" and int(lowering) else source_graph()
    if found is None:
        raise gdb.GdbError("this process is not lowering or running a graph of its own")
    return graph_text(found)


def node(name: str) -> str:
    """Print the node that makes the value NAME, and an input's data."""
    found = node_named(name)
    if found is None:
        raise gdb.GdbError(f"no value is named '{name}' here")
    data = found["input"]["data"]["tensor"] if int(found["input"]) else 0
    return node_text(found) + (f"\n{tensor_text(data)}" if int(data) else "")


def buffers(_: str) -> str:
    """Print what the buffers of the running kernel hold now."""
    execution = global_named("execution_now")
    if not int(execution) or not int(execution["step"]) or not int(execution["arguments"]):
        raise gdb.GdbError("no kernel is running")
    plan, step, lines = execution["plan"], execution["step"], []
    reads = int(step["reads"]["count"])
    for place in range(reads + int(step["writes"]["count"])):
        word = plan["words"]["items"][int(step["reads"]["first"]) + place]
        buffer = plan["buffers"]["items"][int(word["integer"])]
        dtype, count = dtype_name(buffer["dtype"]), int(buffer["count"])
        contents = elements_text(dtype, int(execution["arguments"][place]["address"]), count)
        variable = f"in{place}" if place < reads else f"out{place - reads}"
        lines.append(f"{variable}, {buffer['name'].string()}: {dtype}[{count}] = {contents}")
    return "\n".join(lines)


class Prefix(gdb.Command):  # type: ignore[misc]
    """Look at what tgdb is doing."""

    def __init__(self) -> None:
        super().__init__("tgdb", gdb.COMMAND_USER, gdb.COMPLETE_NONE, True)


class Subcommand(gdb.Command):  # type: ignore[misc]
    def __init__(self, answer: Callable[[str], str]) -> None:
        self.answer, self.__doc__ = answer, answer.__doc__
        super().__init__(f"tgdb {answer.__name__}", gdb.COMMAND_USER)

    def invoke(self, argument: str, from_tty: bool) -> None:
        gdb.write(self.answer(argument.strip()) + "\n")


Prefix()
for subcommand in (where, graph, node, buffers):
    Subcommand(subcommand)
gdb.pretty_printers.append(find_printer)
gdb.execute("set breakpoint pending on")  # a kernel is built only when it is about to run
