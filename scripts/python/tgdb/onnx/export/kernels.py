"""In which dtype an ONNX op can be computed."""

import functools
import importlib
from typing import Any

from onnx import TensorProto, defs

from ..storage import CODES, NARROW_FLOATS

OPSET = 21

# Those that hold all of a dtype's values.
_WIDER = {"bool": ["u8", "i32"], "u8": ["i32"], "i8": ["i32"], "i16": ["i32"], "i32": ["i64"]}
_WIDER |= {"u16": ["i32"], "u32": ["i64"]} | {name: ["f32"] for name in NARROW_FLOATS}


@functools.cache
def schema_of(kind: str) -> Any:
    return defs.get_schema(kind, OPSET)


@functools.cache
def _kernels() -> dict[tuple[str, str], set[str]]:
    """ONNX Runtime's types, by op and type variable. Without it, only the standard counts."""
    try:
        state = importlib.import_module("onnxruntime.capi._pybind_state")
    except ImportError:
        return {}
    kernels: dict[tuple[str, str], set[str]] = {}
    for kernel in state.get_all_opkernel_def():
        first, last = kernel.version_range
        if (
            kernel.provider == "CPUExecutionProvider"
            and not kernel.domain
            and first <= OPSET <= last
        ):
            for variable, types in kernel.type_constraints.items():
                kernels.setdefault((kernel.op_name, variable), set()).update(types)
    for kind in ("HardSwish", "Mish"):  # it expands them to ops that have only this type
        kernels.setdefault((kind, "T"), {"tensor(float)"})
    return kernels


def _type_text(dtype: str) -> str:
    return f"tensor({TensorProto.DataType.Name(CODES[dtype]).lower()})"


@functools.cache
def is_written(dtype: str) -> bool:
    """Whether our opset has it."""
    return (
        dtype in CODES
        and _type_text(dtype) in schema_of("Cast").type_constraints[0].allowed_type_strs
    )


@functools.cache
def computing_dtype(kind: str, variable: str, dtype: str) -> str | None:
    """`dtype` itself, or else a wider one. ONNX Runtime widens f16 on its own."""
    constraints = schema_of(kind).type_constraints
    allowed = next(own.allowed_type_strs for own in constraints if own.type_param_str == variable)
    built = _kernels().get((kind, variable), allowed)
    for candidate in [dtype, *_WIDER.get(dtype, [])]:
        is_built = _type_text(candidate) in built or (
            candidate == "f16" and _type_text("f32") in built
        )
        if is_built and _type_text(candidate) in allowed:
            return candidate
    return None
