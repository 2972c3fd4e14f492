"""Prints core/format/mlir/ops.def: the ops of the installed torch-mlir, with PyTorch's schemas."""

import importlib.metadata
import re
from pathlib import Path
from typing import Any

import torch

TYPES = {"Tensor": "Tensor", "Scalar": "Scalar", "int": "int", "SymInt": "int", "float": "float"}
TYPES |= {"bool": "bool", "str": "str", "ScalarType": "DType", "MemoryFormat": "Format"}
TYPES |= dict.fromkeys(["Layout", "Device", "Generator"], "Any")
# The ops on Python's numbers whose results have the same types in tgdb.
ON_NUMBERS = r"item|size\.int|(add|sub|mul|div|neg|floordiv|remainder|eq|ne|lt|le|gt|ge)\.\w+"
ARGUMENT = re.compile(r"(\w+)(?:\(.*?\))?(\??(?:\[\d*\]\??)?) (\w+)(?:=.*)?")


def default_of(argument: Any) -> str:
    if not argument.has_default_value():
        return ""
    text = repr(argument.default_value)
    return "=" + (text if isinstance(argument.default_value, str) else text.lower())


def parameters_of(schema: Any) -> list[str] | None:
    """None if one has a type that no graph holds."""
    listed = str(schema).split("(", 1)[1].rsplit(") -> ", 1)[0]
    texts = [text for text in re.split(r", (?![^\[]*\])", listed) if text not in ("", "*")]
    parameters = []
    for text, argument in zip(texts, schema.arguments):
        found = ARGUMENT.fullmatch(text)
        if not found or found[1] not in TYPES:
            return None
        kind = "Any" if argument.name == "pin_memory" else TYPES[found[1]]
        if argument.kwarg_only and "*" not in parameters:
            parameters.append("*")
        parameters.append(f"{kind}{found[2]} {argument.name}{default_of(argument)}")
    return parameters


def row_of(name: str, schema: Any) -> str | None:
    results = {str(result.type) for result in schema.returns}
    parameters = parameters_of(schema)
    gives_tensors = results in ({"Tensor"}, {"List[Tensor]"})
    on_numbers = re.fullmatch(ON_NUMBERS, name) and results <= {"int", "float", "bool", "number"}
    if parameters is None or schema.is_mutable or not (gives_tensors or on_numbers):
        return None
    count = "A_LIST" if results == {"List[Tensor]"} else len(schema.returns)
    return f'{{"{name}({", ".join(parameters)})", {count}}},'


def main() -> None:
    package = importlib.metadata.distribution("torch-mlir")
    text = Path(str(package.locate_file("torch_mlir/dialects/_torch_ops_gen.py"))).read_text()
    registered = set(re.findall(r'OPERATION_NAME = "torch\.((?:aten|prims)\..*)"', text))
    schemas = {
        ".".join(filter(None, [*schema.name.split("::"), schema.overload_name])): schema
        for schema in torch._C._jit_get_all_schemas()
    }
    print(f"/* ops.def: the ops of torch-mlir {package.version}. `make mlir-ops` writes it. */")
    for name in sorted(registered & set(schemas)):
        if row := row_of(name.removeprefix("aten."), schemas[name]):
            print(row)


if __name__ == "__main__":
    main()
