"""The example's compiler, which notes each compile, and gets the op in $WRONG wrong."""

import os
from pathlib import Path

import numpy_compiler
from tgdb.target import Kernel, Layer, Stage

WRONG = {"tanh": "np.clip({self}, -1, 1)", "exp": "2.0 ** {self}", "permute": "{self}"}


class Counted(numpy_compiler.NumpyCompiler):
    def layers(self, graph):
        return [Layer("backend"), Layer("rule", ["fold", "cheap"], "backend"), Layer("tracer")]

    def stages(self, graph):
        kernels = [Kernel(f"for_{n.source}", f"code of {n.op}", [n.source]) for n in graph.nodes]
        return [Stage("generate", super().stages(graph)[0].text, kernels=kernels)]

    def run(self, graph, switched_off):
        with Path("compiles").open("a") as log:
            log.write("run\n")
        right, op = dict(numpy_compiler.CODE), os.environ.get("WRONG")
        if op and switched_off.layer != "backend" and "cheap" not in switched_off:
            numpy_compiler.CODE[op] = WRONG[op]
        result = super().run(graph, switched_off)
        numpy_compiler.CODE.update(right)
        result.kernels = {node.results[0].name: f"for_{node.source}" for node in graph.nodes}
        return result
