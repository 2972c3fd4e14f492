"""A target that uses every member of the interface. Its "fast-relu" is wrong."""

import numpy as np
from tgdb.target import CrashError, Size, Stage, Target, UnavailableError, Value

OPS = {
    "relu": lambda a: np.maximum(a["self"], 0),
    "mul": lambda a: a["self"] * a["other"],
    "sub": lambda a: a["self"] - a["alpha"] * a["other"],
    "sum": lambda a: a["self"].sum(tuple(a["dim"]), keepdims=a["keepdim"]),
    "amax": lambda a: a["self"].max(tuple(a["dim"]), keepdims=a["keepdim"]),
}


class Compiler(Target):
    ops = (*OPS, "cos", "sin", "tan")
    basic_ops = ("mul",)

    def describe(self):
        return "compiler 7"

    def stages(self, graph):
        return [Stage("spell", "".join(f"do {n.op}  # {n.source}\n" for n in graph.nodes))]

    def switches(self, graph):
        return {"rewrites": ["harmless", "fast-relu"]}

    def spell_switch(self, switched_off):
        return "without " + " ".join(switched_off)

    def run(self, graph, switched_off):
        values = {value.name: value.data for value in graph.inputs}
        for value in graph.inputs:
            assert not value.is_constant and list(value.data.shape) == list(value.shape)
            assert issubclass(Size, int) and value.dtype in ("f32", "i64")
        for node in graph.nodes:
            if node.op == "cos":
                raise CrashError("no cosines", "some detail", "spell", node.source)
            if node.op == "tan":
                raise UnavailableError("no tangents")
            args = {k: values[v.name] if isinstance(v, Value) else v for k, v in node.args.items()}
            is_wrong = node.op == "relu" and "fast-relu" not in switched_off
            values[node.results[0].name] = np.asarray(OPS[node.op](args) * (2 if is_wrong else 1))
        return [values[value.name] for value in graph.outputs]
