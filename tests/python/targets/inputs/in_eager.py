"""Takes no op as it is written, and runs the basic ones in PyTorch."""

import torch
from tgdb.arrays import numpy_dtype
from tgdb.target import Target, Value
from tgdb.torch.tensors import TORCH_DTYPES


class Everything:
    def __contains__(self, op):
        return True


class InEager(Target):
    ops = frozenset()
    basic_ops = Everything()

    def run(self, graph, switched_off):
        def tensor_of(value):
            data = value.data.astype("float32") if value.dtype == "bf16" else value.data
            tensor = torch.tensor(data).to(TORCH_DTYPES[value.dtype])
            return tensor.item() if value.is_scalar else tensor

        def given(name, arg):
            if isinstance(arg, list):
                return [given(name, item) for item in arg]
            if name == "dtype":
                return TORCH_DTYPES.get(arg)
            return values[arg] if isinstance(arg, Value) else arg

        values = {value: tensor_of(value) for value in graph.inputs}
        for node in graph.nodes:
            args = {name: given(name, arg) for name, arg in node.args.items()}
            results = getattr(torch.ops.aten, node.op)(**args)
            values |= zip(node.results, results if len(node.results) > 1 else [results])
        results = [
            (values[x].double() if x.dtype == "bf16" else values[x], x) for x in graph.outputs
        ]
        return [tensor.resolve_conj().numpy().astype(numpy_dtype(x.dtype)) for tensor, x in results]
