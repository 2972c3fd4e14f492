"""The example's compiler, with a switch that cures a wrong tanh, and one op that raises."""

import numpy_compiler
from tgdb.target import CrashError


class Faulty(numpy_compiler.NumpyCompiler):
    def switches(self, graph):
        return {"rewrites": ["fold-views", "fast-tanh", "merge-sums"]}

    def run(self, graph, switched_off):
        is_fast = "fast-tanh" not in switched_off
        numpy_compiler.CODE["tanh"] = "np.clip({self}, -1, 1)" if is_fast else "np.tanh({self})"
        for node in graph.nodes:
            if node.op == "cos":
                raise CrashError("no cosines", stage="trigonometry", node=node.source)
            if node.op == "sin":
                raise KeyError(node.id)
        return super().run(graph, switched_off)
