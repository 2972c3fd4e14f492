"""Models on disk: their dtypes, their external data, and the inputs that they keep."""

import base64
import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..arrays import dtype_name, memory_of, numpy_dtype
from ..builder.data import write_atomically, write_named_by_contents
from ..dtypes import DTYPES
from ..errors import InputError, UnavailableError

CODES: dict[str, int] = {
    name: getattr(TensorProto, dtype.onnx_name)
    for name, dtype in DTYPES.items()
    if hasattr(TensorProto, dtype.onnx_name)
}
FLOATS = [name for name in CODES if DTYPES[name].numbers == "FLOAT"]
NARROW_FLOATS = [name for name in FLOATS if DTYPES[name].bits < 32]  # ATen computes them in f32

_INPUT_KEY = "tgdb.input."  # in the metadata, before an input's name: its TensorProto in base64
_MOST_BYTES_IN_ONE_FILE = 1 << 20
_LEAST_EXTERNAL_BYTES = 1024
_ALIGNMENT = 64


def dtype_of(code: int) -> str:
    for dtype, own in CODES.items():
        if own == code:
            return dtype
    if code == TensorProto.UNDEFINED or code not in TensorProto.DataType.values():
        raise InputError(f"{code} is not one of ONNX's dtypes")
    raise UnavailableError(f"tgdb has no dtype for {TensorProto.DataType.Name(code).lower()}")


def byte_count(dtype: str, shape: Sequence[int]) -> int:
    return -(-math.prod(shape) * DTYPES[dtype].bits // 8)


def packed(array: Any) -> Any:
    """Its bytes as ONNX keeps them: numbers of 4 bits lie in pairs, the first in the low half."""
    data = np.frombuffer(memory_of(np.asarray(array, order="C")), np.uint8)
    if DTYPES[dtype_name(array.dtype)].bits != 4:
        return data
    data = np.pad(data, (0, len(data) % 2))
    return data[::2] | data[1::2] << 4


def unpacked(data: Any, dtype: str, shape: Sequence[int]) -> Any:
    array = np.frombuffer(data, np.uint8)
    if DTYPES[dtype].bits == 4:
        array = np.stack([array & 15, array >> 4], -1).reshape(-1)[: math.prod(shape)]
    return array.view(numpy_dtype(dtype)).reshape(shape)


@dataclasses.dataclass
class Model:
    """Its data stands apart, since a proto cannot hold more than 2 GB."""

    proto: Any
    constants: dict[str, Any]
    inputs: dict[str, Any]
    results: list[str] = dataclasses.field(default_factory=list)  # its outputs, with any repeats
    sources: dict[str, str] = dataclasses.field(default_factory=dict)  # values' names in the graph


def _external_tensor(name: str, array: Any, place: dict[str, Any]) -> Any:
    code = helper.np_dtype_to_tensor_dtype(array.dtype)
    tensor = TensorProto(name=name, data_type=code, dims=array.shape)
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in place.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def _tensors_of(arrays: dict[str, Any], path: Path) -> tuple[dict[str, Any], Path | None]:
    """Writes the large ones to a file beside `path`."""
    is_large = sum(array.nbytes for array in arrays.values()) > _MOST_BYTES_IN_ONE_FILE
    chunks: list[bytes | memoryview] = []
    tensors, places, offset = {}, {}, 0
    for name, array in arrays.items():
        if is_large and array.nbytes >= _LEAST_EXTERNAL_BYTES:
            data = packed(array)
            places[name] = {"offset": offset, "length": len(data)}
            gap = -len(data) % _ALIGNMENT
            chunks += [memory_of(data), bytes(gap)]
            offset += len(data) + gap
        else:
            tensors[name] = numpy_helper.from_array(array, name)
    if not places:
        return tensors, None
    file = write_named_by_contents(path, ".data", chunks)
    for name, place in places.items():
        tensors[name] = _external_tensor(name, arrays[name], {"location": file.name} | place)
    return tensors, file


def save(model: Model, path: Path) -> Path | None:
    """Gives the path of the external data, if there is any."""
    tensors, data_path = _tensors_of(model.constants | model.inputs, path)
    proto = onnx.ModelProto()
    proto.CopyFrom(model.proto)
    proto.graph.initializer.extend(tensors[name] for name in model.constants)
    for name in model.inputs:
        text = base64.b64encode(tensors[name].SerializeToString()).decode()
        proto.metadata_props.add(key=_INPUT_KEY + name, value=text)
    write_atomically(path, [proto.SerializeToString()])
    return data_path


def _has_broken_text(message: Any) -> bool:
    """Protobuf gives bytes for a string that is not UTF-8."""
    if isinstance(message, TensorProto):
        return isinstance(message.name, bytes)
    for field, value in message.ListFields():
        is_single = isinstance(value, (str, bytes, int, float)) or hasattr(value, "ListFields")
        items = [value] if is_single else value
        if field.type == field.TYPE_MESSAGE and any(map(_has_broken_text, items)):
            return True
        is_name = field.type == field.TYPE_STRING and field.name != "doc_string"
        if is_name and any(isinstance(item, bytes) for item in items):
            return True
    return False


def load(path: Path) -> Any:
    """Leaves the external data where it is."""
    try:
        proto = onnx.load_model_from_string(path.read_bytes())
    except OSError as error:
        raise InputError(error.strerror) from error
    except Exception as error:
        raise InputError("it is damaged, or no ONNX model") from error
    if not proto.graph.output or not proto.opset_import:
        raise InputError("it has no outputs or no opset, so it is damaged, or no ONNX model")
    if _has_broken_text(proto):
        raise InputError("it is damaged: a name is not UTF-8")
    return proto


def _external_bytes(tensor: Any, folder: Path, length: int) -> bytes:
    place = {entry.key: entry.value for entry in tensor.external_data}
    location, offset = place.get("location", ""), int(place.get("offset", 0))
    file = (folder / location).resolve()
    if not file.is_relative_to(folder.resolve()):
        raise ValueError(f"{location!r} lies outside the model's folder")
    if not file.is_file():
        raise ValueError(f"there is no file {location!r} beside the model")
    if int(place.get("length", length)) != length:
        raise ValueError(f"its type needs {length} bytes, not {place['length']}")
    if not 0 <= offset <= file.stat().st_size - length:
        raise ValueError(f"{location!r} is too short")
    with file.open("rb") as stream:
        stream.seek(offset)
        return bytes(stream.read(length))


def array_of(tensor: Any, folder: Path) -> Any:
    dtype = dtype_of(tensor.data_type)
    try:
        if any(size < 0 for size in tensor.dims):
            raise ValueError("it has a negative size")
        if tensor.data_location != TensorProto.EXTERNAL:
            return numpy_helper.to_array(tensor)
        data = _external_bytes(tensor, folder, byte_count(dtype, tensor.dims))
        return unpacked(data, dtype, tensor.dims)
    except (ValueError, OSError, RuntimeError) as error:
        raise InputError(f"cannot read the data of {tensor.name!r}: {error}") from error


def kept_inputs(proto: Any, folder: Path) -> dict[str, Any]:
    """The values that `save` has stored."""
    arrays = {}
    for entry in proto.metadata_props:
        if entry.key.startswith(_INPUT_KEY):
            try:
                tensor = TensorProto.FromString(base64.b64decode(entry.value))
            except Exception as error:
                raise InputError(f"its metadata {entry.key!r} is damaged") from error
            arrays[entry.key.removeprefix(_INPUT_KEY)] = array_of(tensor, folder)
    return arrays
