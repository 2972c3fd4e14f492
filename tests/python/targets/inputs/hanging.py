"""A compiler with a wrong tanh. On a short operand it reports a hang, and notes its timeout."""

from pathlib import Path

import numpy_compiler
from tgdb.target import CrashError


class Hanging(numpy_compiler.NumpyCompiler):
    def run(self, graph, switched_off):
        numpy_compiler.CODE["tanh"] = "np.clip({self}, -1, 1)"
        results = super().run(graph, switched_off)
        if results[0].size < 8:
            with Path("timeouts").open("a") as noted:
                print(round(graph.timeout), file=noted)
            raise CrashError("timeout")
        return results
