"""A module's entry function, with its calls and tuples resolved."""

from __future__ import annotations

import dataclasses
import importlib
import re
from typing import Any

from ..errors import InputError, UnavailableError, require
from . import syntax
from .syntax import Block, Op, Value

_DEEPEST_CALL, _MOST_OPS = 64, 1 << 21
_CALLEES = {"func.call": "callee", "stablehlo.composite": "decomposition"}


def _bindings() -> tuple[Any, Any]:
    require("JAX", {"jax": "jax"})
    ir = importlib.import_module("jaxlib.mlir.ir")
    return ir, importlib.import_module("jax.interpreters.mlir").make_ir_context()


def generic_text(module: Any) -> str:
    flags = {"print_generic_op_form": True, "enable_debug_info": True, "use_local_scope": True}
    return str(module.operation.get_asm(**flags))


def checked(source: str | bytes) -> Any:
    """MLIR's own parser and verifier read a text, bytecode, or a portable artifact."""
    ir, context = _bindings()
    try:
        if isinstance(source, bytes) and b"StableHLO_v" in source[:64]:
            stablehlo = importlib.import_module("jaxlib.mlir.dialects.stablehlo")
            return stablehlo.deserialize_portable_artifact(context, source)
        return ir.Module.parse(source, context)
    except (ir.MLIRError, ValueError) as error:
        lines = [x for x in str(error).splitlines() if x.startswith("error: ")] or [str(error)]
        raise InputError(
            re.sub(r'^error: (?:"-":(\d+):\d+: )?', r"line \1: ", lines[0]).removeprefix("line : ")[
                :400
            ]
        ) from error


@dataclasses.dataclass
class Function:
    name: str
    body: Block
    argument_attributes: list[dict[str, str]]


class _Inliner:
    def __init__(self, functions: dict[str, Op]) -> None:
        self.functions, self.count = functions, 0

    def _call(self, op: Op, operands: list[Any], into: list[Op], depth: int) -> list[Any]:
        name = op.attributes[_CALLEES[op.name]]
        body = self.functions[name].regions[0]
        if depth == _DEEPEST_CALL or not body.ops:
            raise UnavailableError(f"{name} has no body, or calls nest too deep")
        first = len(into)
        results = self.block(body, dict(zip(body.arguments, operands)), into, depth + 1)
        for inner in into[first:]:  # a library's function has no line of the user's
            inner.location = (
                f"callsite({inner.location} at {op.location})"
                if op.location and inner.location
                else inner.location
            )
        return results

    def _region(self, region: Block, values: dict[Value, Any], depth: int) -> Block:
        own = Block([Value(x.type) for x in region.arguments])
        values.update(zip(region.arguments, own.arguments))
        results = self.block(region, values, own.ops, depth)
        own.ops.append(Op(region.ops[-1].name, results, []))
        return own

    def _op(self, op: Op, values: dict[Value, Any], into: list[Op], depth: int) -> list[Any]:
        operands = [values[x] for x in op.operands]
        if op.name in _CALLEES:
            return self._call(op, operands, into, depth)
        if op.name == "stablehlo.tuple":
            return [operands]
        if op.name == "stablehlo.get_tuple_element" and isinstance(operands[0], list):
            return [operands[0][int(op.attributes["index"].split()[0])]]
        if any(isinstance(x, list) for x in operands):
            raise UnavailableError(f"tgdb cannot read {op.name} of a tuple")
        regions = [self._region(region, values, depth) for region in op.regions]
        results = [Value(x.type) for x in op.results]
        into.append(Op(op.name, operands, results, dict(op.attributes), regions, op.location))
        return results

    def block(
        self, block: Block, values: dict[Value, Any], into: list[Op], depth: int
    ) -> list[Any]:
        """Gives what it returns. A tuple is a list."""
        self.count += len(block.ops)
        if self.count > _MOST_OPS:
            raise InputError(f"with its calls, the function has over {_MOST_OPS} ops")
        for op in block.ops[:-1]:
            values.update(zip(op.results, self._op(op, values, into, depth)))
        return (
            _flat([values[x] for x in block.ops[-1].operands])
            if not depth
            else [values[x] for x in block.ops[-1].operands]
        )


def _flat(values: list[Any]) -> list[Value]:
    return [leaf for x in values for leaf in (_flat(x) if isinstance(x, list) else [x])]


def functions_in(generic: str) -> dict[str, Op]:
    """By their symbols. If there is a `main`, it comes first."""
    found = [op for op in syntax.parse(generic).walk() if op.name == "func.func"]
    names = [op.attributes["sym_name"] for op in found]
    symbols = [f"@{x[1:-1]}" if re.fullmatch(r'"[A-Za-z_][\w$.]*"', x) else f"@{x}" for x in names]
    return dict(sorted(zip(symbols, found), key=lambda item: item[0] != "@main"))


def entry_points(functions: dict[str, Op]) -> list[str]:
    """Those that nothing calls."""
    called = {
        op.attributes.get(_CALLEES.get(op.name, "")) for x in functions.values() for op in x.walk()
    }
    entries = [name for name, x in functions.items() if name not in called and x.regions[0].ops]
    return ["@main"] if "@main" in functions else entries


def flattened(functions: dict[str, Op], name: str) -> Function:
    source = functions[name]
    written = source.regions[0]
    body = Block([Value(x.type, x.location) for x in written.arguments])
    results = _Inliner(functions).block(
        written, dict(zip(written.arguments, body.arguments)), body.ops, 0
    )
    body.ops.append(Op("func.return", results, []))
    listed = syntax.split(source.attributes.get("arg_attrs", "[]")[1:-1])
    attributes = [syntax.entries(x[1:-1]) for x in listed] or [{} for _ in body.arguments]
    return Function(name[1:], body, attributes)


def module_text(function: Function) -> str:
    """In the generic form."""
    body = function.body
    arguments, results = (
        ", ".join(x.type for x in xs) for xs in (body.arguments, body.ops[-1].operands)
    )
    attributes = {"function_type": f"({arguments}) -> ({results})", "sym_name": '"main"'}
    if any(function.argument_attributes):
        listed = (
            ", ".join(f"{k} = {x}" for k, x in own.items()) for own in function.argument_attributes
        )
        attributes["arg_attrs"] = f"[{', '.join(f'{{{own}}}' for own in listed)}]"
    return syntax.printed(Op("func.func", [], [], attributes, [body]), {}) + "\n"
