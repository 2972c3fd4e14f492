"""A compiler with a wrong tanh, which says that it hangs on a short operand. It notes the time it had."""

import numpy_compiler
from tgdb.target import CrashError


class Hanging(numpy_compiler.NumpyCompiler):
    def run(self, graph, switched_off):
        numpy_compiler.CODE["tanh"] = "np.clip({self}, -1, 1)"
        results = super().run(graph, switched_off)
        if results[0].size < 8:
            with open("timeouts", "a") as noted:
                print(round(graph.timeout), file=noted)
            raise CrashError("timeout")
        return results
