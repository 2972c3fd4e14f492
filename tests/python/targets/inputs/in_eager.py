"""Takes no op as it is written, and runs the basic ones in PyTorch."""

import torch
from tgdb.arrays import numpy_dtype
from tgdb.dtypes import DTYPES
from tgdb.target import Target, UnavailableError, Value
from tgdb.torch.tensors import TORCH_DTYPES, torch_dtype_named

# Few kernels take these, or a minifloat.
WIDER = {"u16": torch.int64, "u32": torch.int64}


def is_minifloat(value):
    return DTYPES[value.dtype].is_minifloat


class Everything:
    def __contains__(self, op):
        return True


class InEager(Target):
    ops = frozenset()
    basic_ops = Everything()

    def run(self, graph, switched_off):
        for value in [*graph.inputs, *(x for node in graph.nodes for x in node.results)]:
            torch_dtype_named(value.dtype)

        def tensor_of(value):
            is_narrow = value.dtype == "bf16" or is_minifloat(value)
            data = value.data.astype("float32") if is_narrow else value.data
            tensor = torch.tensor(data).to(TORCH_DTYPES[value.dtype])
            return tensor.item() if value.is_scalar else tensor

        def given(name, arg):
            if isinstance(arg, list):
                return [given(name, item) for item in arg]
            if name == "dtype":
                return TORCH_DTYPES.get(arg)
            if isinstance(arg, Value) and (is_minifloat(arg) or arg.dtype in WIDER):
                return values[arg].to(WIDER.get(arg.dtype, torch.float32))
            return values[arg] if isinstance(arg, Value) else arg

        def narrowed(value, result):
            is_widened = is_minifloat(value) or value.dtype in WIDER
            return value, result.to(TORCH_DTYPES[value.dtype]) if is_widened else result

        values = {value: tensor_of(value) for value in graph.inputs}
        for node in graph.nodes:
            args = {name: given(name, arg) for name, arg in node.args.items()}
            try:
                results = getattr(torch.ops.aten, node.op)(**args)
            except NotImplementedError as error:
                if "UInt64" in str(error):  # which no wider dtype can stand in for
                    raise UnavailableError("eager has no kernel for u64") from error
                raise
            values |= map(narrowed, node.results, results if len(node.results) > 1 else [results])
        results = [(values[x], numpy_dtype(x.dtype)) for x in graph.outputs]
        return [
            (x.double() if x.is_floating_point() else x).resolve_conj().numpy().astype(dtype)
            for x, dtype in results
        ]
