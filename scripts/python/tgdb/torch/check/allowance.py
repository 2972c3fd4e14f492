"""Turns the trace of a reference into a graph of what any right kernel may give.

A kernel may keep any value wider than the reference does, and may round to the narrowest dtype that
it was given whatever comes from, or meets, a value of that dtype. So the graph computes in f32 or
wider, and each step that can round is followed by `may_err`, which only widens the bounds.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable
from typing import Any

import torch
from torch._decomp import get_decompositions

from ..tensors import leaves

_HALVES = (torch.half, torch.bfloat16)
_HALF_ROUNDINGS = 1.5  # for each step
_FULL_ROUNDINGS = 8  # the same in f32 or f64, where fast functions are off by a few ulps

# Kernels round inside these, so their steps are spelt out.
_SPELT_OUT = """_softmax _log_softmax _safe_softmax _softmax_backward_data
_log_softmax_backward_data logsumexp native_layer_norm native_layer_norm_backward native_group_norm
native_group_norm_backward _fused_rms_norm _fused_rms_norm_backward native_batch_norm gelu
gelu_backward silu silu_backward mish mish_backward softplus elu sigmoid_backward tanh_backward glu
hardswish addmm baddbmm addcmul lerp mse_loss binary_cross_entropy_with_logits xlogy"""

_EXACT = """abs neg relu relu_ max min amax amin maximum minimum clamp clamp_min clamp_max hardtanh
where masked_fill masked_fill_ clone copy copy_ _to_copy cat stack gather index index_select
embedding flip roll repeat tril triu constant_pad_nd sort topk cummax cummin sign sgn floor ceil
round trunc threshold_backward slice_backward select_backward scatter scatter_ _unsafe_view
lift_fresh_copy max_pool2d_with_indices max_pool3d_with_indices zeros zeros_like new_zeros zero_
ones ones_like new_ones empty empty_like new_empty new_empty_strided convert_element_type"""

# These commonly come from exp, or from hardware, with an error that does not shrink with them.
_NEAR_ONE = "tanh sigmoid erf erfc expm1 log log2 log1p sin cos"


def may_err(x: torch.Tensor, relative: float, absolute: float, of_mean: float = 0) -> torch.Tensor:
    """As `tg.may_err`. The last error is a share of the mean magnitude."""
    return x.clone()


@functools.cache
def decompositions() -> Any:
    ops = (getattr(torch.ops.aten, name, None) for name in _SPELT_OUT.split())
    return get_decompositions([op for op in ops if op])


def _step_error(dtype: torch.dtype) -> float:
    roundings = _HALF_ROUNDINGS if dtype in _HALVES else _FULL_ROUNDINGS
    return float(roundings * torch.finfo(dtype).eps / 2)


def _underflow(dtype: torch.dtype) -> float:
    info = torch.finfo(dtype)
    return float(info.tiny * info.eps if dtype == torch.half else 0)


def working_dtype(tensors: Iterable[Any]) -> torch.dtype:
    """The least precise among a kernel's inputs and results; f32 for floats of one byte."""
    floats = [x for x in tensors if torch.is_tensor(x) and x.is_floating_point()]
    dtypes = [x.dtype if x.itemsize > 1 else torch.float32 for x in floats] or [torch.float32]
    return max(dtypes, key=lambda dtype: torch.finfo(dtype).eps)


def _dtype_of(node: Any) -> torch.dtype | None:
    """If it is a tensor of floats that arithmetic is done in."""
    dtype = getattr(node.meta.get("val"), "dtype", None)
    return dtype if dtype in (*_HALVES, torch.float32, torch.float64) else None


def _name_of(node: Any) -> str:
    source = node.args[0] if node.target is operator.getitem else node
    return str(getattr(source.target, "_opname", ""))


def _can_round(node: Any) -> bool:
    op = (node.args[0] if node.target is operator.getitem else node).target
    is_op = isinstance(op, torch._ops.OpOverload) and not op.is_view
    return is_op and torch.Tag.inplace_view not in op.tags and op._opname not in _EXACT.split()


def _is_in_place(node: Any) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


class _Widener:
    def __init__(self, graph: Any, working: torch.dtype) -> None:
        self.graph, self.working = graph, working
        self.full = torch.promote_types(working, torch.float32)
        self.inexact: set[Any] = set()
        self.narrow: set[Any] = set()  # of the working dtype, or computed from such a value

    def _after(self, node: Any, op: Any, *args: Any, **keywords: Any) -> Any:
        """All readers of the node then read the new one."""
        users = list(node.users)
        anchor = self.graph.find_nodes(op="placeholder")[-1] if node.op == "placeholder" else node
        with self.graph.inserting_after(anchor):
            new = self.graph.call_function(op, (node, *args), keywords)
        new.meta = dict(node.meta)
        self.narrow.update([new] if node in self.narrow else [])
        for user in users:
            user.replace_input_with(node, new)
        return new

    def _blur_operands(self, node: Any) -> None:
        """Another algorithm need only be exact for inputs that are a few ulps away."""
        for operand in node.all_input_nodes[_is_in_place(node) :]:
            meets_narrow = node in self.narrow and operand not in self.narrow
            if _dtype_of(operand) and (meets_narrow or operand not in self.inexact):
                error = _step_error(self.working if meets_narrow else self.full)
                with self.graph.inserting_before(node):
                    blurred = self.graph.call_function(may_err, (operand, error, 0))
                node.replace_input_with(operand, blurred)

    def _allow_rounding(self, node: Any, dtype: torch.dtype) -> None:
        coarsest = self.working if node in self.narrow else self.full
        relative = max(_step_error(dtype), _step_error(coarsest))
        near_one = _step_error(self.full) if _name_of(node) in _NEAR_ONE.split() else 0
        new = self._after(node, may_err, relative, near_one + _underflow(dtype))
        if _is_in_place(node):
            new = self._after(new, torch.ops.aten.copy_.default)
            new.args = (node, *new.args)
        self.inexact.add(new)

    def step(self, node: Any) -> None:
        def widened(x: Any) -> Any:
            return torch.float32 if isinstance(x, torch.dtype) and x in _HALVES else x

        dtype = _dtype_of(node)
        if dtype in (self.working, *_HALVES) or self.narrow.intersection(node.all_input_nodes):
            self.narrow.add(node)
        if node.op in ("placeholder", "get_attr"):
            if dtype in _HALVES:
                self._after(node, torch.ops.aten._to_copy.default, dtype=torch.float32)
            return
        narrows = dtype in _HALVES and _name_of(node) in ("_to_copy", "convert_element_type")
        if node.target is not torch.ops.aten.view.dtype:
            node.args, node.kwargs = torch.fx.node.map_aggregate((node.args, node.kwargs), widened)
        if _can_round(node) and node.target is not operator.getitem:
            self._blur_operands(node)
        if dtype and (narrows or _can_round(node)):
            self._allow_rounding(node, dtype)
        elif any(x in self.inexact for x in node.all_input_nodes):
            self.inexact.add(node)

    def finish(self, output: Any) -> None:
        """An algorithm is accurate for a tensor as a whole, and not for a tiny element of it."""
        results = leaves(output.args[0])
        with self.graph.inserting_before(output):
            for place, node in enumerate(results):
                dtype, add = _dtype_of(node), self.graph.call_function
                if dtype and node in self.inexact:
                    node = add(
                        may_err, (node, _step_error(self.working), 0, _step_error(self.working))
                    )
                if dtype in _HALVES:
                    node = add(torch.ops.aten._to_copy.default, (node,), {"dtype": dtype})
                results[place] = node
        output.args = (results,)


def allow_other_algorithms(graph: Any, working: torch.dtype) -> None:
    widener = _Widener(graph, working)
    *nodes, output = graph.nodes
    for node in nodes:
        widener.step(node)
    widener.finish(output)
