"""A custom op that does not do what it has told the compiler, which then relies on that."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._pytree import tree_map_only

from ....errors import UnavailableError
from ....live.definitions import place_of
from ....live.link import Header, link
from ...inductor.setup import Setup
from ...tensors import leaves, storage_key
from ..context import aside

_PROGRAM = """{setup}

def call_op({parameters}):
{body}


torch.compile(call_op)({inputs})
"""
_faked: dict[Any, list[Any]] = {}  # by op and arguments: the results' layouts


@dataclasses.dataclass
class _Breach:
    sentence: str  # that follows the op's name
    # Of a function that the breach makes wrong when it is compiled. {} stands for the call.
    lines: list[str]


@dataclasses.dataclass
class _Operand:
    name: str
    tensor: torch.Tensor
    declaration: Any  # of its aliases and writes, or None


def _named(op: Any, args: Sequence[Any], keywords: dict[str, Any]) -> list[tuple[Any, Any]]:
    parameters = op._schema.arguments
    by_name = {parameter.name: parameter for parameter in parameters}
    return [*zip(parameters, args), *((by_name[name], x) for name, x in keywords.items())]


def _operands(named: list[tuple[Any, Any]]) -> Iterator[_Operand]:
    for parameter, given in named:
        for place, tensor in enumerate(leaves(given)):
            name = parameter.name if tensor is given else f"{parameter.name}[{place}]"
            if torch.is_tensor(tensor):
                yield _Operand(name, tensor, parameter.alias_info)


def _results(op: Any, result: Any) -> list[_Operand]:
    parts = result if len(op._schema.returns) > 1 else [result]
    found = []
    for number, (declared, part) in enumerate(zip(op._schema.returns, parts)):
        for place, tensor in enumerate(leaves(part)):
            name = (
                "result" + f"[{number}]" * (parts is result) + f"[{place}]" * (tensor is not part)
            )
            found.append(_Operand(name, tensor, declared.alias_info))
    return [x for x in found if torch.is_tensor(x.tensor)]


def _hidden_writes(operands: list[_Operand], written: Sequence[int]) -> Iterator[_Breach]:
    declared = {storage_key(x.tensor) for x in operands if x.declaration and x.declaration.is_write}
    for name in [
        operands[k].name for k in written if storage_key(operands[k].tensor) not in declared
    ]:
        yield _Breach(
            f"writes to its argument {name}, and does not declare that",
            [f"before = {name}.clone()", f"return {{}}, {name} != before"],
        )


def _hidden_aliases(operands: list[_Operand], results: list[_Operand]) -> Iterator[_Breach]:
    owners = {storage_key(x.tensor): x.name for x in reversed(operands)}
    for result in results:
        key = storage_key(result.tensor)
        if key and not result.declaration and owners.setdefault(key, result.name) != result.name:
            yield _Breach(
                f"gives a {result.name} in the memory of {owners[key]}, and does not declare that",
                ["result = {}", f"{result.name}.fill_(1)", f"return {owners[key]} == 1"],
            )


def _layout(tensor: torch.Tensor) -> dict[str, Any]:
    """A size that depends on data is None, and so is a stride that does or that is never used."""
    sizes = [x if type(x) is int else None for x in tensor.shape]
    steps = zip(tensor.stride(), sizes)
    strides = [x if type(x) is int and n != 1 and 0 not in sizes else None for x, n in steps]
    return {"dtype": [tensor.dtype], "device": [tensor.device.type], "shape": sizes} | {
        "stride()": strides
    }


def _fake_layouts(op: Any, args: Any, keywords: Any) -> list[Any]:
    with FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True):
        args, keywords = tree_map_only(
            torch.Tensor,
            lambda x: torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=x.device),
            (args, keywords),
        )
        return [_layout(x.tensor) for x in _results(op, op(*args, **keywords))]


def _wrong_fakes(op: Any, args: Any, keywords: Any, results: list[_Operand]) -> Iterator[_Breach]:
    key = op, repr([_layout(x) if torch.is_tensor(x) else x for x in leaves([args, keywords])])
    if key not in _faked:
        _faked[key] = []
        with contextlib.suppress(Exception):  # then no compiler has relied on it for these
            _faked[key] = aside(lambda: _fake_layouts(op, args, keywords))
    for result, promised in zip(results, _faked[key]):
        for trait, real in _layout(result.tensor).items():
            pairs = zip(real, promised[trait])
            if len(real) != len(promised[trait]) or any(len({*x} - {None}) > 1 for x in pairs):
                got, fake = (", ".join(map(str, x)) for x in (real, promised[trait]))
                form = "[{}]" if trait[0] == "s" else "{}"
                got, fake = (form.format(x.replace("None", "*")) for x in (got, fake))
                word = trait.replace("()", "s")
                yield _Breach(
                    f"gives a {result.name} with {word} {got}, where its fake kernel has {fake}",
                    ["result = {}", f"return str({result.name}.{trait})"],
                )


class _Program(Setup):
    """It has none of the user's data."""

    def made(self, value: Any, wish: str) -> str:
        return (
            f'torch.device("{value}")' if type(value) is torch.device else super().made(value, wish)
        )

    def example(self, value: Any) -> str:
        if isinstance(value, (list, tuple)):
            return f"[{', '.join(map(self.example, value))}]"
        if not torch.is_tensor(value):
            return self.spell(value)
        place = f'dtype={value.dtype}, device="{value.device}"'
        empty = f"torch.empty_strided({list(value.shape)}, {list(value.stride())}, {place})"
        data = "torch.randn" if value.is_floating_point() else "torch.zeros"
        return f"{empty}.copy_({data}({list(value.shape)}))"


def _program(op: Any, named: list[tuple[Any, Any]], breach: _Breach) -> Header:
    """A short one that shows the breach, if the op's definition can be copied."""
    program, names = _Program(), [parameter.name for parameter, _ in named]
    given = [f"{x.name}={x.name}" if x.kwarg_only else x.name for x, _ in named]
    try:
        call = f"{program.spell(op)}({', '.join(given)})"
        inputs = ", ".join(program.example(value) for _, value in named)
    except UnavailableError:
        return {}
    body = "\n".join(f"    {line.replace('{}', call)}" for line in breach.lines)
    parts = {"parameters": ", ".join(names), "body": body, "inputs": inputs}
    text = _PROGRAM.format(setup=f"import torch\n\n\n{program.text()}", **parts)
    return {"program": {"text": text, "function": "call_op"}}


def _culprit(op: Any) -> Header:
    """Its Python function, where it has one."""
    definition = torch._library.custom_ops.OPDEFS.get(op._schema.name)
    code = getattr(definition and inspect.unwrap(definition._init_fn), "__code__", None)
    if not code or code.co_name == "<lambda>":
        return {"layer": "custom op", "rule": op._opname, "place": ""}
    place = place_of(code.co_filename, code.co_firstlineno)
    return {"layer": "custom op", "rule": code.co_name, "place": place}


def check(
    site: Header, op: Any, args: Any, keywords: Any, result: Any, written: Sequence[int]
) -> None:
    """Right after a real call, before the code around it can trip over what it has done."""
    named = _named(op, args, keywords)
    operands, results = list(_operands(named)), _results(op, result)
    breaches = [*_hidden_writes(operands, written), *_hidden_aliases(operands, results)]
    for breach in [*breaches, *_wrong_fakes(op, args, keywords, results)][:1]:
        note = f"{op._schema.name} {breach.sentence}"
        header = {"event": "mismatch", "site": site, "mismatch": note, "kernel": f"torch.ops.{op}"}
        header |= _culprit(op) | {"key": f"the declaration of {op}"}
        link().tell(header, save=lambda _, own=breach: _program(op, named, own))  # type: ignore[misc]
