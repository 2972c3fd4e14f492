"""A capture as a .tg file.

Each op is written with `auto` and its types, so the tgdb that reads the file decides whether the op
is its own or opaque. The types come from running the graph on its real inputs.
"""

from __future__ import annotations

import functools
import operator
import os
import re
from pathlib import Path
from typing import Any

import torch

from ...builder.data import DataPolicy, InlineOrSideFile
from ...builder.graph import Builder, Call, Region
from ...builder.terms import Formula, Name, Type
from ...errors import UnavailableError, headline
from .. import triton_kernels
from ..regions.constructs import Construct, all_nodes
from ..regions.region import with_present_sizes
from ..tensors import as_tensor, dtype_name, expose, leaves, same_bits
from .capture import Capture
from .dtype_views import keep_in_step, views_written_memory
from .inputs import Declarations, as_argument, expression_of, type_of
from .spelling import SCALAR_OPS, Spelling, spell
from .trace import all_inputs, to_aten

_TORCH_FOLDER = f"{Path(torch.__file__).parent}{os.sep}"
_NUMBERS = (bool, int, float, complex)


def origin_of(node: Any) -> tuple[str, int] | None:
    """The innermost frame that is the user's own."""
    return _origin_in(node.meta.get("stack_trace") or "", os.getcwd())  # noqa: PTH109


@functools.lru_cache(4096)
def _origin_in(stack_trace: str, folder: str) -> tuple[str, int] | None:
    frames = re.findall(r'File "([^"]+)", line (\d+)', stack_trace)
    own = [frame for frame in frames if not frame[0].startswith((_TORCH_FOLDER, "<"))]
    if not own:
        return None
    file, line = own[-1]
    return file.removeprefix(folder + os.sep), int(line)


def _type(value: Any) -> Type:
    return type_of(value) if torch.is_tensor(value) else Type(dtype_name(as_tensor(value).dtype))


def _shaped_like(value: Any, names: list[Name]) -> Any:
    remaining = iter(names)
    return torch.fx.node.map_aggregate(value, lambda x: None if x is None else next(remaining))


_CHECKS = ("_assert", "sym_constrain", "_record_function", "_check", "_linalg_check_errors")


def _drop_checks(graph: Any) -> None:
    """Run-time assertions give no value, and the arithmetic that feeds only them goes too."""
    for node in reversed(list(graph.nodes)):
        name = getattr(node.target, "__name__", "")
        is_check = name.startswith(_CHECKS)
        is_number = node.target in SCALAR_OPS or name.startswith("sym_")
        if node.op == "call_function" and not node.users and (is_check or is_number):
            graph.erase_node(node)


class Writer(torch.fx.Interpreter):  # type: ignore[misc,unused-ignore]
    """Runs a graph of ATen ops, and gives each node to its builder."""

    def __init__(self, module: Any, capture: Capture, inputs: list[Any], data: DataPolicy) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self.builder = Builder(data)
        targets = [str(node.target) for node in all_nodes(module)]
        tensors = [value for value in inputs if isinstance(value, torch.Tensor)]
        self.declared = Declarations(self.builder, tensors, any("as_strided" in t for t in targets))
        self.input_names = enumerate(capture.all_names())
        self.frozen = capture.frozen
        self.declared.is_on_gpu |= any(
            getattr(leaf, "is_cuda", False)
            for node in module.graph.nodes
            for leaf in leaves(node.meta.get("val"))
        )
        self.builder.comment = f"{capture.label}, traced with PyTorch {torch.__version__}"
        self.builder.target = "inductor:cuda" if self.declared.is_on_gpu else "inductor"
        self.builder.options = {key: as_argument(x) for key, x in capture.options.items()}
        # For each node: a Name, a list where it has several results, or what is written inline.
        self.results: dict[Any, Any] = {}
        self.regions: dict[Any, Region] = {}  # by their graphs
        self.captured: dict[Region, list[Name]] = {}  # what each takes after its own operands

    def _argument(self, argument: Any) -> Any:
        def other(value: Any) -> Any:
            if isinstance(value, torch.fx.Node):
                own = self.results[value]
                return leaves(own) if isinstance(own, (list, tuple)) else own
            if isinstance(value, torch.Tensor):
                return self.declared.tensor("const", "constant", value)
            return value

        return as_argument(argument, other)

    def run_node(self, node: Any) -> Any:
        operands = node.all_input_nodes if triton_kernels.is_launch(node) else []
        self.before = {x: self.env[x].clone() for x in operands if torch.is_tensor(self.env[x])}
        value = super().run_node(node)
        if node.op == "placeholder":
            self.results[node] = self._input(node, value)
        elif node.op == "get_attr" and isinstance(value, torch.Tensor):
            word = "const" if "tensor_constant" in str(node.target) else "input"
            self.results[node] = self.declared.tensor(word, node.name.lstrip("_"), value)
        elif node.op == "get_attr":
            self.results[node] = None
        elif node.op == "output":
            self._set_outputs([*map(self._named, leaves(node.args[0]), leaves(value))])
        else:
            self.results[node] = self._call(node, value)
        return value

    def _set_outputs(self, names: list[Any]) -> None:
        self.builder.outputs = names

    def _input(self, node: Any, value: Any) -> Any:
        (place, name), example = next(self.input_names), node.meta.get("val")
        if isinstance(value, torch.Tensor):
            word = "const" if place in self.frozen else "input"
            return self.declared.tensor(word, name, value, example)
        if isinstance(example, torch.SymInt):
            return self.declared.size(example, value, None if re.fullmatch(r"s\d+", name) else name)
        return None  # its value is part of the graph

    def _named(self, output: Any, value: Any) -> Any:
        own = self._argument(output)
        if not isinstance(value, _NUMBERS) or own is None or isinstance(own, Name):
            return own
        keeps = "logical_and" if isinstance(value, bool) else "mul"
        return self._line(None, Spelling(keeps, [output, True], {}), value)[0]

    def _line(self, node: Any, call: Spelling, value: Any, device: str = "") -> list[Name]:
        results = [leaf for leaf in leaves(value) if leaf is not None]
        names = [Name(node.name if node else "number") for _ in results]
        args = self._argument(call.positional)
        keywords = {key: self._argument(given) for key, given in call.keywords.items()}
        types, origin = [*map(_type, results)], origin_of(node) if node else None
        if call.is_custom:
            for name, result in zip(names, results):
                self.builder.expect(name, as_tensor(result))
        opacity = "opaque" if node and views_written_memory(node) else "auto"
        line = Call(names, call.name, args, keywords, types, opacity, device, origin)
        return self.builder.add(line)

    def _number(self, node: Any, value: Any) -> Any:
        """Arithmetic on sizes is written inline; on other scalars it gets lines."""
        expression = expression_of(node.meta.get("val"))
        formula = None if expression is None else self.declared.formula(expression)
        if formula is not None:
            return formula
        if node.target is getattr(torch, "sym_sum", None):
            return Formula("+", self._argument(leaves(node.args)))
        if node.target not in SCALAR_OPS:
            return value
        call = Spelling(SCALAR_OPS[node.target], list(node.args), {})
        # Python's floor, ceil and round give integers.
        if call.name in ("floor", "ceil", "round") and isinstance(value, int):
            if not isinstance(self.env.get(node.args[0]), float):
                return self._argument(node.args[0])
            self.results[node] = self._line(node, call, float(value))[0]
            call = Spelling("sym_int", [node], {})
        return self._line(node, call, value)[0]

    def _call(self, node: Any, value: Any) -> Any:
        if node.target is operator.getitem:
            return self.results[node.args[0]][node.args[1]]
        if isinstance(node.target, Construct):
            return self._construct(node, value)
        is_op = isinstance(node.target, torch._ops.OpOverload)
        is_size = expression_of(node.meta.get("val")) is not None and "sym_" in str(node.target)
        if isinstance(value, _NUMBERS) and (
            not is_op or (is_size and not self._is_found_size(node))
        ):
            return self._number(node, value)
        if triton_kernels.is_launch(node):
            return self._launch(node)
        if not is_op:
            raise UnavailableError(
                f"tgdb has no way to hold {node.target}, which is not an ATen op"
            )
        home = self._home(node)
        if home and node.target is torch.ops.prims.device_put.default:
            moved = Spelling("_to_copy", [node.args[0]], {})
            return self._line(node, moved, value, home)[0]
        call = spell(node.target, node.args, dict(node.kwargs))
        if call.written:
            return self._copied_into(node, call, value)
        if isinstance(value, (list, tuple)) and not value:  # as unbind gives for no rows
            return value
        if all(leaf is None for leaf in leaves(value)):
            raise UnavailableError(
                f"tgdb has no way to hold {node.target}, which only has side effects"
            )
        return _shaped_like(value, self._line(node, call, value, home))

    def _regions(self, regions: list[Any], operands: list[Any]) -> list[Name]:
        """Writes those that take the same operands. Gives the constants to pass after these."""
        if regions[0].module.graph not in self.regions:
            for own in regions:
                self.regions[own.module.graph] = _RegionWriter(self, own, operands).region
            written = [self.regions[own.module.graph] for own in regions]
            declared = self.builder.declarations
            self.captured[written[0]] = self.builder.captures(
                written, lambda name: declared[name].type or Type("i64")
            )
        return self.captured[self.regions[regions[0].module.graph]]

    def _construct(self, node: Any, value: Any) -> list[Name]:
        construct, given = node.target, self.fetch_args_kwargs_from_env(node)[1]
        keywords = {key: self._argument(own) for key, own in node.kwargs.items()}
        for key, regions in construct.regions_by_operands().items():
            keywords[key] += self._regions(regions, given[key])
        keywords |= torch.fx.node.map_aggregate(
            construct.regions, lambda own: own and self.regions[own.module.graph]
        )
        names = [Name(node.name) for _ in value]
        return self.builder.add(Call(names, construct.name(), [], keywords, origin=origin_of(node)))

    def _launch(self, node: Any) -> None:
        """A Triton kernel is written as a custom op, whose recorded results serve as inputs."""
        given = [x for x in triton_kernels.arguments_of(node) if x in node.all_input_nodes]
        tensors = [x for x in given if torch.is_tensor(self.env[x])]
        places = [k for k, x in enumerate(tensors) if not same_bits(self.before[x], self.env[x])]
        name, written = (
            f"triton.{triton_kernels.name_of(node)}.default",
            [tensors[k] for k in places],
        )
        if places:
            call = Spelling(name, tensors, {"written_places": places}, written, keeps_results=True)
            self._copied_into(node, call, None)

    def _home(self, node: Any) -> str:
        """A graph that uses a GPU has two places. An op without tensors is on it unless told."""
        devices = [x for x in [*node.args, *node.kwargs.values()] if isinstance(x, torch.device)]
        if not devices or not self.declared.is_on_gpu:
            return ""
        if devices[0].type == "cpu":
            return "cpu"
        has_tensor = any(isinstance(self.env[x], torch.Tensor) for x in node.all_input_nodes)
        return "device" if has_tensor else ""

    def _is_found_size(self, node: Any) -> bool:
        is_dim = node.target in (torch.ops.aten.sym_size.int, torch.ops.aten.sym_numel.default)
        return is_dim and self.declared.formula(expression_of(node.meta["val"])) is None

    def _copied_into(self, node: Any, call: Spelling, value: Any) -> Any:
        own = value if call.keeps_results else None
        written = [self.env[target] for target in call.written]
        results = self._line(node, call, [own, written])
        names = [Name("copy_") for _ in written]
        for name, target, result in zip(names, call.written, results[-len(written) :]):
            args = [self._argument(target), result]
            self.builder.add(Call([name], "copy_", args, origin=origin_of(node)))
        if call.keeps_results:
            return _shaped_like(value, results)
        return names[0] if len(names) == 1 else names


class _Examples(torch.fx.Interpreter):  # type: ignore[misc,unused-ignore]
    """Runs nothing, and takes the types of the trace."""

    def run_node(self, node: Any) -> Any:
        if node.op in ("get_attr", "output"):
            return super().run_node(node)
        return torch.fx.node.map_aggregate(node.meta.get("val"), with_present_sizes)


class _RegionWriter(Writer, _Examples):
    def __init__(self, outer: Writer, region: Any, operands: list[Any]) -> None:
        torch.fx.Interpreter.__init__(self, region.module, garbage_collect_values=False)
        self.extra_traceback = False
        self.builder, self.declared, self.results = outer.builder, outer.declared, outer.results
        self.regions, self.captured = outer.regions, outer.captured
        inputs = region.module.graph.find_nodes(op="placeholder")
        self.operands = dict(zip(inputs[::-1], operands[::-1]))
        with self.builder.region(region.name, {}) as self.region:
            self.run()

    def _input(self, node: Any, value: Any) -> Any:
        name, example = Name("x"), node.meta["val"]
        if torch.is_tensor(value):
            sizes = map(self._size, example.shape, value.shape)
            self.region.parameters[name] = type_of(value, list(sizes))
            return name
        self.region.parameters[name] = _type(value)
        if type(self.operands.get(node)) is int:
            self.region.stand_ins[name] = self.operands[node]
        return self._size(example, name)

    def _size(self, example: Any, otherwise: Any) -> Any:
        expression = expression_of(example)
        formula = None if expression is None else self.declared.formula(expression)
        return otherwise if formula is None else formula

    def _set_outputs(self, names: list[Any]) -> None:
        self.region.outputs = names


def tidied(module: Any) -> Any:
    for node in module.graph.nodes:
        for region in node.target.all_regions() if isinstance(node.target, Construct) else []:
            tidied(region.module)
    _drop_checks(module.graph)
    keep_in_step(module.graph)
    return module


def traced(capture: Capture) -> Any:
    return tidied(to_aten(capture))


def write_graph(capture: Capture, path: Path) -> list[str]:
    """Returns notes for the user."""
    module = traced(capture)
    inputs = all_inputs(capture)
    writer = Writer(module, capture, inputs, InlineOrSideFile(expose))
    try:
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            writer.run(*inputs)
    except UnavailableError:
        raise
    except Exception as error:
        raise UnavailableError(
            f"cannot run the trace of {capture.label}: {headline(error)}"
        ) from error
    writer.builder.write(path)
    return capture.notes
