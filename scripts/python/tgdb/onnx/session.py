"""ONNX Runtime's sessions, with parts of them switched off."""

import contextlib
import ctypes
import dataclasses
import os
import re
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from onnx import helper

from ..errors import CrashError
from .storage import byte_count, dtype_of, packed, unpacked

_ALL_LEVELS = {"none": "ORT_DISABLE_ALL", "basic": "ORT_ENABLE_BASIC"}
_ALL_LEVELS |= {"extended": "ORT_ENABLE_EXTENDED", "layout": "ORT_ENABLE_LAYOUT"}
_ALL_LEVELS |= {"all": "ORT_ENABLE_ALL"}
LEVELS = {
    name: own for name, own in _ALL_LEVELS.items() if hasattr(ort.GraphOptimizationLevel, own)
}

# What switches each off: an attribute of the options, or an entry of their configuration.
FEATURES: dict[str, tuple[str, Any]] = {
    "prepacking": ("session.disable_prepacking", "1"),
    "memory-reuse": ("enable_mem_reuse", False),
    "memory-pattern": ("enable_mem_pattern", False),
    "threads": ("intra_op_num_threads", 1),
}
_VERBOSE, _FATAL = 0, 4
_REFUSAL = re.compile(
    r"NOT_IMPLEMENTED|Unsupported model IR version|ONNX Runtime only \*guarantees\* support"
    r"|is not a registered function/op|No Op registered for|not (yet )?(supported|implemented)"
    r"|[Oo]nly supports?|supports? only|[Uu]nsupported (data )?type"
)


class RefusalError(CrashError):
    """ONNX Runtime says that it lacks something."""


@dataclasses.dataclass
class Setup:
    level: str
    switched_off: Collection[str] = ()  # of levels, features and optimizers

    @property
    def effective_level(self) -> str:
        names = list(LEVELS)
        below = [names.index(name) - 1 for name in self.switched_off if name in LEVELS]
        return names[min([names.index(self.level), *below])]

    @property
    def features(self) -> list[tuple[str, Any]]:
        return [FEATURES[name] for name in self.switched_off if name in FEATURES]

    @property
    def optimizers(self) -> list[str]:
        return [name for name in self.switched_off if name not in LEVELS and name not in FEATURES]

    def options(self) -> Any:
        options = ort.SessionOptions()
        level = getattr(ort.GraphOptimizationLevel, LEVELS[self.effective_level])
        options.graph_optimization_level = level
        options.log_severity_level = _FATAL
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        for key, value in self.features:
            if "." in key:
                options.add_session_config_entry(key, value)
            else:
                setattr(options, key, value)
        return options

    def as_python(self) -> str:
        lines = ["options = onnxruntime.SessionOptions()"]
        if self.effective_level != "all":
            level = f"onnxruntime.GraphOptimizationLevel.{LEVELS[self.effective_level]}"
            lines.append(f"options.graph_optimization_level = {level}")
        for key, value in self.features:
            entry = f"options.add_session_config_entry({key!r}, {value!r})"
            lines.append(entry if "." in key else f"options.{key} = {value!r}")
        disabled = f", disabled_optimizers={self.optimizers!r}" if self.optimizers else ""
        lines.append(f"session = onnxruntime.InferenceSession(path, options{disabled})")
        return "\n".join(lines)

    def open(self, path: Path, options: Any = None) -> Any:
        with _failing("building the session"):
            return ort.InferenceSession(
                str(path),
                options or self.options(),
                providers=["CPUExecutionProvider"],
                disabled_optimizers=self.optimizers,
                enable_fallback=False,
            )


def _cause_of(message: str) -> str:
    """Without the names, numbers and paths, which change with the graph around the fault."""
    text = re.sub(r"^\[ONNXRuntimeError\] : \d+ : ", "", message)
    text = re.sub(
        r"Non-zero status code returned while running (\w+) node.*?Message:", r"\1:", text
    )
    text = re.sub(r"\S*/([\w.]+):\d+ .*?\)(?: const)?(?: \[with .*?\])? ", r"\1 ", text)
    text = re.sub(r"""'[^']*'|"[^"]*"|\([^()]*\)|\{[^{}]*\}""", "_", text.partition("\n")[0])
    return re.sub(r"(?<![A-Za-z\d])-?\d+", "N", text).strip()[:150]


@contextlib.contextmanager
def _failing(stage: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        message = re.sub(r"Load model from .*? failed:", "", str(error)).strip()
        node = re.search(r"Name:'([^']*)'|Node \((.*?)\) ", message)
        name = (node[1] or node[2] or "") if node else ""
        kind = RefusalError if _REFUSAL.search(message) else CrashError
        raise kind(_cause_of(message), message[:900], stage, name) from error


def _value_of(array: Any) -> Any:
    """It takes no dtype of ml_dtypes, nor gives one, so the bytes are copied."""
    code, data = helper.np_dtype_to_tensor_dtype(array.dtype), packed(array)
    value = ort.OrtValue.ortvalue_from_shape_and_type(array.shape, code)
    if array.size:
        ctypes.memmove(value.data_ptr(), data.ctypes.data, len(data))
    return value


def _array_of(value: Any) -> Any:
    dtype, shape = dtype_of(value.element_type()), value.shape()
    data = np.empty(byte_count(dtype, shape), np.uint8)
    if len(data):
        ctypes.memmove(data.ctypes.data, value.data_ptr(), len(data))
    return unpacked(data, dtype, shape)


def run(session: Any, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[Any]:
    values = {name: _value_of(array) for name, array in inputs.items()}
    names = list(dict.fromkeys(outputs))
    with _failing("running"):
        results = dict(zip(names, session.run_with_ort_values(names, values)))
    return [_array_of(results[name]) for name in outputs]


def transformers(setup: Setup, path: Path) -> dict[str, bool]:
    """From the log: those that are run, in order, and whether each changes the model or fails."""
    options = setup.options()
    options.log_severity_level = _VERBOSE
    with tempfile.TemporaryFile() as log:
        saved = os.dup(sys.stderr.fileno())
        os.dup2(log.fileno(), sys.stderr.fileno())
        try:
            with contextlib.suppress(CrashError):
                setup.open(path, options)
        finally:
            os.dup2(saved, sys.stderr.fileno())
            os.close(saved)
        log.seek(0)
        text = log.read().decode(errors="replace")
    found: dict[str, bool] = {}
    for name, outcome in re.findall(r"GraphTransformer (\w+) modified: (.*)", text):
        found[name] = found.get(name, False) or not outcome.startswith("0 with status: OK")
    for name in re.findall(r"Applying graph transformer (\w+)", text):
        found.setdefault(name, True)  # it has thrown
    return found
