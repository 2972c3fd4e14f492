"""A capture as a .tg file.

Each op is written with `auto` and its types, so the tgdb that reads the file decides whether the op
is its own or opaque. The types come from running the graph on its real inputs.
"""

from __future__ import annotations

import operator
import os
import re
from pathlib import Path
from typing import Any

import torch

from ...builder.datafile import DataFile
from ...builder.literals import Names, literal, quoted, size_text
from ...errors import UnavailableError, headline
from ..tensors import as_signed, as_tensor, dtype_name, expose, leaves
from .capture import Capture
from .dtype_views import keep_in_step
from .inputs import Declarations, expression_of
from .spelling import SCALAR_OPS, Spelling, spell
from .trace import all_inputs, to_aten

_TORCH_FOLDER = f"{Path(torch.__file__).parent}{os.sep}"
_NUMBERS = (bool, int, float, complex)


def _origin(node: Any) -> str:
    """The innermost frame that is the user's own."""
    frames = re.findall(r'File "([^"]+)", line (\d+)', node.meta.get("stack_trace") or "")
    own = [frame for frame in frames if not frame[0].startswith((_TORCH_FOLDER, "<"))]
    if not own:
        return ""
    file, line = own[-1]
    return f"  @ {quoted(file.removeprefix(str(Path.cwd()) + os.sep))}:{line}"


def _type_text(value: Any) -> str:
    if not isinstance(value, torch.Tensor):
        return dtype_name(as_tensor(value).dtype)
    strides = "" if value.is_contiguous() else f" strides {literal(value.stride())}"
    return f"{dtype_name(value.dtype)}{literal(value.shape)}{strides}"


def _shaped_like(value: Any, names: list[str]) -> Any:
    remaining = iter(names)
    return torch.fx.node.map_aggregate(
        value, lambda leaf: "none" if leaf is None else next(remaining)
    )


def _drop_checks(graph: Any) -> None:
    """Run-time assertions give no value, and the arithmetic that feeds only them goes too."""
    for node in reversed(list(graph.nodes)):
        name = getattr(node.target, "__name__", "")
        is_check = name.startswith(("_assert", "sym_constrain", "_record_function", "_check"))
        is_number = node.target in SCALAR_OPS or name.startswith("sym_")
        if node.op == "call_function" and not node.users and (is_check or is_number):
            graph.erase_node(node)


class _Writer(torch.fx.Interpreter):  # type: ignore[misc,unused-ignore]
    def __init__(self, module: Any, capture: Capture, inputs: list[Any]) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self.names, self.data = Names(), DataFile(expose)
        targets = [str(node.target) for node in module.graph.nodes]
        tensors = [value for value in inputs if isinstance(value, torch.Tensor)]
        self.declared = Declarations(
            self.names, self.data, tensors, any("as_strided" in t for t in targets)
        )
        gradients = [f"grad_output{place}" for place in sorted(capture.gradients)]
        self.input_names = enumerate([*capture.names, *gradients])
        self.frozen = capture.frozen
        self.declared.is_on_gpu |= any(
            getattr(leaf, "is_cuda", False)
            for node in module.graph.nodes
            for leaf in leaves(node.meta.get("val"))
        )
        self.text: dict[Any, Any] = {}  # of each node; a list where it has several results
        self.body: list[str] = []
        self.ending: list[str] = []

    def spelt(self, argument: Any) -> str:
        def other(value: Any) -> str:
            if isinstance(value, torch.fx.Node):
                text = self.text[value]
                return text if isinstance(text, str) else f"[{', '.join(leaves(text))}]"
            if isinstance(value, torch.Tensor):
                return self.declared.tensor("const", "constant", value)
            return literal(value)

        return literal(argument, other)

    def run_node(self, node: Any) -> Any:
        value = super().run_node(node)
        if node.op == "placeholder":
            self.text[node] = self._input(node, value)
        elif node.op == "get_attr" and isinstance(value, torch.Tensor):
            word = "const" if "tensor_constant" in str(node.target) else "input"
            self.text[node] = self.declared.tensor(word, node.name.lstrip("_"), value)
        elif node.op == "get_attr":
            self.text[node] = "none"
        elif node.op == "output":
            outputs = [self._named(*pair) for pair in zip(leaves(node.args[0]), leaves(value))]
            self.ending.insert(0, f"output {', '.join(outputs) or 'none'}")
        else:
            self.text[node] = self._call(node, value)
        return value

    def _input(self, node: Any, value: Any) -> str:
        (place, name), example = next(self.input_names), node.meta.get("val")
        if isinstance(value, torch.Tensor):
            word = "const" if place in self.frozen else "input"
            return self.declared.tensor(word, name, value, example)
        if isinstance(example, torch.SymInt):
            return self.declared.size(example, value, None if re.fullmatch(r"s\d+", name) else name)
        return "none"  # its value is part of the graph

    def _named(self, output: Any, value: Any) -> str:
        text = self.spelt(output)
        if not isinstance(value, _NUMBERS) or text in self.names.taken - {"true", "false"}:
            return text
        keeps = "logical_and" if isinstance(value, bool) else "mul"
        return self._line("number", Spelling(keeps, [output, True], {}), value, "")[0]

    def _line(self, name: str, call: Spelling, value: Any, ending: str) -> list[str]:
        results = [leaf for leaf in leaves(value) if leaf is not None]
        if (
            "flash_attention" in call.name
        ):  # its generator's state is u64, which nothing computes with
            results = [as_signed(leaf) if torch.is_tensor(leaf) else leaf for leaf in results]
        names = [self.names.new(name) for _ in results]
        arguments = [self.spelt(argument) for argument in call.positional]
        arguments += [f"{keyword}={self.spelt(given)}" for keyword, given in call.keywords.items()]
        binders = ", ".join(f"{own}: {_type_text(result)}" for own, result in zip(names, results))
        self.body.append(f"{binders} = auto {call.name}({', '.join(arguments)}){ending}")
        if call.is_custom:
            for own, result in zip(names, results):
                self.ending.append(
                    f"expect {own} = {self.data.add(f'{own}:recorded', as_tensor(result))}"
                )
        return names

    def _number(self, node: Any, value: Any) -> str:
        """Arithmetic on sizes is written inline; on other scalars it gets lines."""
        expression = expression_of(node.meta.get("val"))
        text = None if expression is None else size_text(expression, self.declared.symbols)
        if text is not None:
            return text
        if node.target is getattr(torch, "sym_sum", None):
            return " + ".join(f"({self.spelt(term)})" for term in leaves(node.args))
        if node.target not in SCALAR_OPS:
            return literal(value)
        call = Spelling(SCALAR_OPS[node.target], list(node.args), {})
        if call.name in ("floor", "ceil", "round") and isinstance(
            value, int
        ):  # Python's give integers
            if not isinstance(self.env.get(node.args[0]), float):
                return self.spelt(node.args[0])
            self.text[node] = self._line(node.name, call, float(value), _origin(node))[0]
            call = Spelling("sym_int", [node], {})
        return self._line(node.name, call, value, _origin(node))[0]

    def _call(self, node: Any, value: Any) -> Any:
        if node.target is operator.getitem:
            return self.text[node.args[0]][node.args[1]]
        is_op = isinstance(node.target, torch._ops.OpOverload)
        is_size = expression_of(node.meta.get("val")) is not None and "sym_" in str(node.target)
        if isinstance(value, _NUMBERS) and (
            not is_op or (is_size and not self._is_found_size(node))
        ):
            return self._number(node, value)
        if not is_op:
            raise UnavailableError(
                f"tgdb has no way to hold {node.target}, which is not an ATen op"
            )
        home = self._home(node)
        if home and node.target is torch.ops.prims.device_put.default:
            moved = Spelling("_to_copy", [node.args[0]], {})
            return self._line(node.name, moved, value, home + _origin(node))[0]
        call = spell(node.target, node.args, dict(node.kwargs))
        if call.written:
            return self._copied_into(node, call, value)
        if all(leaf is None for leaf in leaves(value)):
            raise UnavailableError(
                f"tgdb has no way to hold {node.target}, which only has side effects"
            )
        return _shaped_like(value, self._line(node.name, call, value, home + _origin(node)))

    def _home(self, node: Any) -> str:
        """A graph that uses a GPU has two places. An op without tensors is on it unless told."""
        devices = [x for x in [*node.args, *node.kwargs.values()] if isinstance(x, torch.device)]
        if not devices or not self.declared.is_on_gpu:
            return ""
        if devices[0].type == "cpu":
            return " on cpu"
        has_tensor = any(isinstance(self.env[x], torch.Tensor) for x in node.all_input_nodes)
        return " on device" if has_tensor else ""

    def _is_found_size(self, node: Any) -> bool:
        is_dim = node.target in (torch.ops.aten.sym_size.int, torch.ops.aten.sym_numel.default)
        return is_dim and size_text(expression_of(node.meta["val"]), self.declared.symbols) is None

    def _copied_into(self, node: Any, call: Spelling, value: Any) -> Any:
        own = value if call.keeps_results else None
        written = [self.env[target] for target in call.written]
        results = self._line(node.name, call, [own, written], _origin(node))
        names = [self.names.new("copy_") for _ in written]
        for name, target, result in zip(names, call.written, results[-len(written) :]):
            self.body.append(f"{name} = copy_({self.spelt(target)}, {result}){_origin(node)}")
        if call.keeps_results:
            return _shaped_like(value, results)
        return names[0] if len(names) == 1 else names


def write_graph(capture: Capture, path: Path) -> list[str]:
    """Returns notes for the user."""
    notes = list(capture.notes)
    module = to_aten(capture, notes)
    _drop_checks(module.graph)
    keep_in_step(module.graph)
    inputs = all_inputs(capture)
    writer = _Writer(module, capture, inputs)
    try:
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            writer.run(*inputs)
    except UnavailableError:
        raise
    except Exception as error:
        raise UnavailableError(
            f"cannot run the trace of {capture.label}: {headline(error)}"
        ) from error
    header = ["tg 1", f"# {quoted(capture.label)[1:-1]}, traced with PyTorch {torch.__version__}"]
    header.append("target inductor:cuda" if writer.declared.is_on_gpu else "target inductor")
    header += [
        f"option {name} = {literal(value)}" for name, value in sorted(capture.options.items())
    ]
    writer.data.write(
        path, "\n".join([*header, *writer.declared.lines, *writer.body, *writer.ending, ""])
    )
    return notes
