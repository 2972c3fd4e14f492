"""PyTorch op by op, as a target."""

from __future__ import annotations

import platform

import torch

from ..bridge.channel import Reply
from ..errors import InputError, headline
from ..target import Graph, Result, Switch, Target
from . import execute


class PyTorchTarget(Target):
    reads_pytorch = raises_crash_errors = True

    @property
    def device(self) -> str:
        return self.variant or "cpu"

    def describe(self) -> str:
        execute.require_device(self.device)
        gpu = f", {torch.cuda.get_device_name()}" if self.device == "cuda" else ""
        return f"PyTorch {torch.__version__}, Python {platform.python_version()}{gpu}"


class Eager(PyTorchTarget):
    def run(self, graph: Graph, switched_off: Switch) -> Result:
        program = execute.Program(graph, self.device, copies=False)
        program.follow_history()
        result: Result = execute.call_eagerly(program.call, program.function)
        result.is_read_as_stored = result.shows_all_stored = True
        return result

    def run_opaque(self, graph: Graph) -> Reply:
        """The graph is one op that the reference does not know."""
        has_device = self.device == "cpu" or torch.cuda.is_available()
        program = execute.Program(graph, self.device if has_device else "cpu", copies=False)
        op = execute.find_op(program.source.opaque_ops[0])
        try:
            with torch.no_grad():
                results = execute.result_tensors(program.function(*program.inputs))
        except Exception as error:
            raise InputError(f"eager raises {headline(error)}") from error
        given = [result for result in results if result is not None]
        header = {"is_undetermined": execute.is_undetermined(op)}
        return header, [result.zero_() if "empty" in op.name() else result for result in given]
