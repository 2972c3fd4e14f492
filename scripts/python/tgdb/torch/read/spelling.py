"""How an ATen call is written in a .tg file."""

from __future__ import annotations

import contextlib
import dataclasses
import importlib
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ...errors import UnavailableError
from ..tensors import leaves

_LEFT_OUT = {"device", "layout", "pin_memory", "generator"}

# Ops that change a tensor's view in place. A name means one view, so they become new views.
_RENAMED = {
    f"{name}_": name for name in ["t", "transpose", "squeeze", "unsqueeze", "as_strided", "detach"]
}
_RENAMED |= {"resize_": "resize", "resize_as_": "resize_as", "_reshape_alias": "as_strided"}
_RENAMED |= {"lift_fresh_copy": "clone", "lift_fresh": "alias", "_index_put_impl_": "index_put_"}
_RENAMED |= {"__lshift__": "bitwise_left_shift", "__rshift__": "bitwise_right_shift"}
_RENAMED |= {"__ilshift__": "bitwise_left_shift_", "__irshift__": "bitwise_right_shift_"}

# Batch norms that update their running statistics, and the ops that give the new ones instead.
_FUNCTIONAL_NORMS = {
    "native_batch_norm": "_native_batch_norm_legit_functional",
    "_native_batch_norm_legit": "_native_batch_norm_legit_functional",
    "_batch_norm_with_update": "_batch_norm_with_update_functional",
    "cudnn_batch_norm": "_batch_norm_with_update_functional",
}

SCALAR_OPS: dict[Callable[..., Any], str] = {
    **{
        getattr(operator, name): name
        for name in ["add", "sub", "mul", "neg", "pow", "abs", "eq", "ne", "lt", "le", "gt", "ge"]
    },
    operator.truediv: "div",
    operator.floordiv: "floor_divide",
    operator.mod: "remainder",
    operator.and_: "bitwise_and",
    operator.or_: "bitwise_or",
    operator.lshift: "bitwise_left_shift",
    operator.rshift: "bitwise_right_shift",
    math.floor: "floor",
    math.ceil: "ceil",
    math.trunc: "sym_int",
    math.pow: "pow",
    round: "round",
    torch.sym_float: "sym_float",
    torch.sym_int: "sym_int",
    torch.sym_not: "logical_not",
    torch.sym_max: "maximum",
    torch.sym_min: "minimum",
    torch.sym_ite: "where",
}
SCALAR_OPS |= {
    getattr(torch, f"_sym_{name}"): name
    for name in [
        "sqrt",
        "sin",
        "cos",
        "tan",
        "sinh",
        "cosh",
        "tanh",
        "asin",
        "acos",
        "atan",
        "log2",
    ]
    if hasattr(torch, f"_sym_{name}")
}
# Those of PyTorch's own ops, each with the module that adds to it.
NAMESPACES = {
    "aten": "",
    "prims": "torch._inductor.inductor_prims",
    "quantized_decomposed": "torch.ao.quantization.fx._decomposed",
}


def register(namespace: str) -> None:
    """Some of PyTorch's own ops exist only once their module is imported."""
    if NAMESPACES.get(namespace):
        with contextlib.suppress(ImportError):
            importlib.import_module(NAMESPACES[namespace])


@dataclasses.dataclass
class Spelling:
    name: str
    positional: list[Any]
    keywords: dict[str, Any]
    # What the op would write to. It is spelt in its functional form, and each result copied there.
    written: list[Any] = dataclasses.field(default_factory=list)
    keeps_results: bool = False  # those for `written` then follow the op's own

    @property
    def is_custom(self) -> bool:
        return self.name.count(".") == 2 and self.name.split(".")[0] not in NAMESPACES


def _name_of(namespace: str, op: str, overload: str) -> str:
    if namespace not in NAMESPACES:
        return f"{namespace}.{op}.{overload}"
    suffix = "" if overload == "default" else f".{overload}"
    return f"{op}{suffix}" if namespace == "aten" else f"{namespace}.{op}{suffix}"


def _writing_to_copies(call: Spelling, places: list[int]) -> Spelling:
    """The call then gives the op's own results, and after them each tensor that it wrote."""
    written = [tensor for place in places for tensor in leaves(call.positional[place])]
    keywords = call.keywords | {"written_places": places}
    return Spelling(call.name, call.positional, keywords, written, keeps_results=True)


def _functional_norm(op: str, args: list[Any]) -> Spelling:
    """The running statistics are the fourth and fifth arguments, and cuDNN's flag the sixth."""
    kept = args[:5] + args[6:] if op == "cudnn_batch_norm" else args
    return Spelling(_FUNCTIONAL_NORMS[op], kept, {}, args[3:5], keeps_results=True)


def _written_places(schema: Any, args: Sequence[Any]) -> list[int]:
    """ATen's ops with a `training` flag write only with it, and batch norms without saying so."""
    names = [argument.name for argument in schema.arguments]
    is_training = dict(zip(names, args)).get("training") is True
    if "training" in names and not is_training and schema.name.startswith("aten::"):
        return []
    updates_statistics = is_training and schema.name.endswith("_batch_norm")
    return [
        place
        for place, (argument, given) in enumerate(zip(schema.arguments, args))
        if given is not None
        if (argument.alias_info and argument.alias_info.is_write)
        or (updates_statistics and argument.name in ("running_mean", "running_var"))
    ]


def spell(target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Spelling:
    schema = target._schema
    namespace, op = schema.name.split("::")
    overload = schema.overload_name or "default"
    keywords = {name: value for name, value in kwargs.items() if name not in _LEFT_OUT}
    positional = [arg for arg in args if not isinstance(arg, (torch.device, torch.layout))]
    if namespace == "prims" and op == "device_put":
        return Spelling("alias", positional[:1], {})
    if op == "slice_inverse":  # as an opaque op it would be a copy, and lose the writes to it
        raise UnavailableError("tgdb does not know the view slice_inverse")
    if namespace == "flex_lib":
        return Spelling(op, positional, keywords)
    call = Spelling(_name_of(namespace, op, overload), positional, keywords)
    places = _written_places(schema, positional)
    if namespace == "aten" and op in _FUNCTIONAL_NORMS and places == [3, 4] and not keywords:
        return _functional_norm(op, positional)
    if namespace == "aten" and op == "rrelu_with_noise" and places == [1]:
        return Spelling(f"{op}_functional", positional, keywords, [args[1]], keeps_results=True)
    if places and not (namespace == "aten" and op.endswith("_")):
        return _writing_to_copies(call, places)
    if namespace != "aten":
        return call
    if op in _RENAMED:
        return Spelling(
            _RENAMED[op], positional[: 4 if op == "_index_put_impl_" else None], keywords
        )
    if op.startswith("_foreach_") and op.endswith("_"):
        return Spelling(_name_of(namespace, op[:-1], overload), positional, keywords, list(args[0]))
    written = [keywords.pop(arg.name) for arg in schema.arguments if arg.is_out]
    return Spelling(
        _name_of(namespace, op, "default" if written else overload), positional, keywords, written
    )
