"""What the onnx package knows of a node: the types of its results, and its definition."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import onnx
from onnx import defs, helper, numpy_helper

from ...errors import InputError, UnavailableError
from ..storage import CODES, dtype_of
from .call import Call, Tensor
from .folding import MOST_ELEMENTS

_MOST_SPLITS = 64 * MOST_ELEMENTS  # the longest input that decides a shape
_ONLY_IN_RUNTIMES = ("SimplifiedLayerNormalization",)
# Inputs that must have one dim, which ONNX's inference does not check.
_LISTS = {"Reshape": [1], "Tile": [1], "Slice": [1, 2, 3, 4], "TopK": [1], "ConstantOfShape": [0]}
_OLDEST_OPSET, _NEWEST_OPSET = 7, 29  # whose ops the readers follow


def check_opsets(opsets: Mapping[str, int]) -> None:
    """A version that is not known may give any op another meaning."""
    newest = min(_NEWEST_OPSET, defs.onnx_opset_version())
    for domain, (first, last) in {"": (_OLDEST_OPSET, newest), "com.microsoft": (1, 1)}.items():
        version = opsets.get(domain, first)
        if version < 1:
            raise InputError(f"there is no opset {version}")
        if not first <= version <= last:
            raise UnavailableError(
                f"it has opset {version} of {domain or 'ONNX'}, and tgdb, with onnx "
                f"{onnx.__version__}, reads {first} to {last}"
            )


def schema_of(c: Call) -> Any:
    try:
        return defs.get_schema(c.kind, c.opset, c.node.domain)
    except defs.SchemaError:
        return None


def _type_of(x: Tensor | None) -> Any:
    return helper.make_tensor_type_proto(CODES[x.dtype], x.shape) if x else onnx.TypeProto()


def _tensor_of(name: str, inferred: Any) -> Tensor | None:
    if inferred is None or not inferred.tensor_type.elem_type:
        return None
    dtype, dims = dtype_of(inferred.tensor_type.elem_type), inferred.tensor_type.shape.dim
    if not inferred.tensor_type.HasField("shape") or not all(d.HasField("dim_value") for d in dims):
        return None
    return Tensor(dtype, [dim.dim_value for dim in dims], name)


def _as_scalar(x: Tensor) -> Tensor:
    return x if x.known is None else dataclasses.replace(x, shape=[], known=x.known.reshape([]))


def infer_results(c: Call) -> list[Tensor | None]:
    """The ops that have no schema, and are read all the same, keep the type of their input."""
    schema = schema_of(c)
    if schema is None and not c.node.domain and c.kind not in _ONLY_IN_RUNTIMES:
        raise InputError(f"opset {c.opset} has no such op")
    if schema is None or (schema.deprecated and c.kind == "Scatter"):
        return [Tensor(c.x.dtype, list(c.x.shape), name) for name in c.node.output]
    given = {name: x for name, x in zip(c.node.input, c.inputs) if x}
    if c.kind == "Range":  # exporters give it tensors of one element, and runtimes take those
        given = {name: _as_scalar(x) for name, x in given.items()}
    for place in _LISTS.get(c.kind, ()):
        if (x := c.optional(place)) and x.rank != 1:
            raise InputError(f"its input {x.wanted!r} must have one dim, not {x.rank}")
    types = {name: _type_of(x) for name, x in given.items()}
    data = {
        name: numpy_helper.from_array(x.array, name)
        for name, x in given.items()
        if x.known is not None and math.prod(x.shape) <= _MOST_SPLITS
    }
    opsets = [helper.make_opsetid(c.node.domain, c.opset)]
    try:
        inferred = onnx.shape_inference.infer_node_outputs(
            schema, c.node, types, data, None, opsets
        )
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        shapes = ", ".join(f"{x.dtype}{x.shape}" for x in given.values())
        raise InputError(f"{str(error).splitlines()[0]}; its inputs are {shapes}") from error
    return [_tensor_of(name, inferred.get(name)) for name in c.node.output]


def definition_of(c: Call) -> Any:
    """The function that the standard gives for it, with the defaults of its attributes, or None."""
    if (schema := schema_of(c)) is None:
        return None
    if versions := schema.context_dependent_function_opset_versions:
        version = max((own for own in versions if own <= c.opset), default=min(versions))
        types = [_type_of(x).SerializeToString() for x in c.inputs]
        node = c.node.SerializeToString()
        body = schema.get_context_dependent_function_with_opset_version(version, node, types)
    elif versions := schema.function_opset_versions:
        version = max((own for own in versions if own <= c.opset), default=min(versions))
        body = schema.get_function_with_opset_version(version)
    else:
        return None
    function = onnx.FunctionProto.FromString(body)
    function.attribute_proto.extend(
        own.default_value for own in schema.attributes.values() if own.default_value.name
    )
    return function if function.node else None
