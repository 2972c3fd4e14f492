"""A compiler from graphs to NumPy, as a target: `tgdb diff G --on python:numpy_compiler.py`."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from tgdb.arrays import numpy_dtype
from tgdb.target import Graph, Result, Stage, Target, Value

UNARY = ["abs", "exp", "log", "sqrt", "tanh", "sin", "cos", "isnan", "logical_not"]
BINARY = ["maximum", "minimum", "matmul", "logical_and", "logical_or"]
SIGNS = {"add": "+", "sub": "-", "mul": "*", "eq": "==", "lt": "<", "le": "<="}
CODE = {
    **{op: f"np.{op}({{self}})" for op in UNARY},
    **{op: f"np.{op}({{self}}, {{other}})" for op in BINARY},
    **{op: f"{{self}} {sign} {{other}}" for op, sign in SIGNS.items()},
    "neg": "-{self}",
    "erf": "np.vectorize(erf)({self})",
    "div": "{self} / {other}",
    "where": "np.where({condition}, {self}, {other})",
    "_to_copy": "{self}",
    "scalar_tensor": "{s}",
    "arange": "np.arange({end})",
    "reshape": "{self}.reshape({shape})",
    "permute": "{self}.transpose({dims})",
    "expand": "np.broadcast_to({self}, {size})",
    "slice": "{self}.take(np.arange({start}, {end}, {step}), {dim})",
    "index_select": "{self}.take({index}, {dim})",
    "sum": "{self}.sum(tuple({dim}), keepdims=True)",
    "amax": "{self}.max(tuple({dim}), keepdims=True)",
}


def spelt(arg: Any) -> str:
    return f"values[{arg.name!r}]" if isinstance(arg, Value) else repr(arg)


class NumpyCompiler(Target):
    ops = frozenset()  # none as it is written, so tgdb gives only basic ops in their plain forms
    basic_ops = CODE.keys()

    def stages(self, graph: Graph) -> list[Stage]:
        text = ""
        for node in graph.nodes:
            result = node.results[0]
            code = CODE[node.op].format_map({key: spelt(arg) for key, arg in node.args.items()})
            text += f"{spelt(result)} = typed({code}, {result.dtype!r})  # {node.source}\n"
        return [Stage("generate", text)]

    def run(self, graph: Graph, switched_off: Collection[str]) -> Result:
        def typed(array: Any, dtype: str) -> Any:
            return np.asarray(array).astype(numpy_dtype(dtype))

        def execute() -> dict[str, Any]:
            values = {value.name: value.data for value in graph.inputs}
            exec(code, vars(math) | {"np": np, "typed": typed, "values": values})
            return values

        code = self.stages(graph)[0].text
        values, again = execute(), execute()
        varies = any(values[name].tobytes() != again[name].tobytes() for name in values)
        return Result([values[value.name] for value in graph.outputs], values, varies=varies)
