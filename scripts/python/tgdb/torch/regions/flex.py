"""flex_attention and its backward pass, as constructs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch._dynamo._trace_wrapped_higher_order_op import TransformGetItemToIndex
from torch._higher_order_ops import flex_attention as operator
from torch._higher_order_ops.flex_attention import _permute_strides, sdpa_dense

from .constructs import Construct, Runner
from .region import Function, Like, Region, like

_NO_BLOCKS = 1 << 30  # the block size of a call without a mask
_USUAL_OPTIONS = {"BACKEND": "AUTO", "PRESCALE_QK": False, "WRITE_DQ": True}
_USUAL_OPTIONS |= {"ROWS_GUARANTEED_SAFE": False, "BLOCKS_ARE_CONTIGUOUS": False}
TENSORS = ("query", "key", "value")


def element_region(
    name: str, function: Function, query: Any, kinds: str, operands: Sequence[Any]
) -> Region:
    """`kinds` has an s for each parameter that is like a score, and a p for a position."""
    dtypes = {"s": torch.promote_types(query.dtype, torch.float32), "p": torch.int32}

    def indexing(*values: Any) -> Sequence[Any]:
        with TransformGetItemToIndex():
            return function(*values)

    elements = [Like((), (), dtypes[kind], query.device) for kind in kinds]
    return Region.traced(name, indexing, [*elements, *map(like, operands)])


def under_autocast(tensors: Sequence[Any]) -> list[Any]:
    device = tensors[0].device.type
    if (
        torch.is_autocast_enabled(device)
        and torch._C.DispatchKey.AutocastCUDA in operator.py_kernels
    ):
        return [
            x if x.dtype == torch.float64 else x.to(torch.get_autocast_dtype(device))
            for x in tensors
        ]
    return list(tensors)


def settings_of(block_mask: Sequence[Any], scale: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The keywords that say how PyTorch was to run it."""
    own = {
        name: value
        for name, value in options.items()
        if not name.startswith("OUTPUT_") and _USUAL_OPTIONS.get(name) != value
    }
    settings = {"scale": scale, "kernel_options": [x for pair in own.items() for x in pair]}
    blocks = list(block_mask[-3:-1])
    return settings | ({} if blocks[0] == _NO_BLOCKS else {"block_size": blocks})


class Flex(Construct):
    may_be_opened = False

    def regions_by_operands(self) -> dict[str, list[Region]]:
        mask = self.regions["mask_mod"]
        others = [region for region in self.all_regions() if region is not mask]
        return {"score_operands": others} | ({"mask_operands": [mask]} if mask else {})

    def _attend(self, given: dict[str, Any]) -> Any:
        score, mask = self.regions["score_mod"], self.regions["mask_mod"]
        return sdpa_dense(
            *(given[name] for name in TENSORS),
            lambda *values: score.module(*values)[0],
            (lambda *values: mask.module(*values)[0] if mask else values[0] >= 0,),
            given["scale"],
            {},
            tuple(given["score_operands"]),
            tuple(given["mask_operands"]),
        )

    def run(self, runner: Runner, **given: Any) -> list[Any]:
        wanted = (True, given["return_lse"], given["return_max"])
        return [x for x, is_wanted in zip(self._attend(given), wanted) if is_wanted]

    def examples(self, **given: Any) -> list[Any]:
        query, dtype = given["query"], torch.promote_types(given["query"].dtype, torch.float32)
        out = query.new_empty([*query.shape[:3], given["value"].shape[3]])
        count = given["return_lse"] + given["return_max"]
        rows = [query.new_empty(query.shape[:3], dtype=dtype) for _ in range(count)]
        return [_permute_strides(out, query.stride()), *rows]


class FlexBackward(Flex):
    def _differentiated(self, given: dict[str, Any]) -> list[Any]:
        gradients = self.regions["joint"].outputs()[1:]
        operands = [x for x, own in zip(given["score_operands"], gradients) if own is not None]
        return [*(given[name] for name in TENSORS), *operands]

    def run(self, runner: Runner, **given: Any) -> list[Any]:
        def as_leaf(x: Any) -> Any:
            is_float = torch.is_tensor(x) and x.is_floating_point()
            return x.detach().requires_grad_() if is_float else x

        own = torch.fx.node.map_aggregate(given, as_leaf)
        arriving = [x for x in (given["grad_out"], given["grad_logsumexp"]) if x is not None]
        with torch.enable_grad():
            results = self._attend(own)[: len(arriving)]
            found = torch.autograd.grad(results, self._differentiated(own), arriving)
        return [x.copy_(gradient) for x, gradient in zip(self.examples(**given), found)]

    def examples(self, **given: Any) -> list[Any]:
        inputs = self._differentiated(given)
        of_tensors = [_permute_strides(x.new_empty(x.shape), x.stride()) for x in inputs[:3]]
        return [*of_tensors, *(x.new_empty(x.shape) for x in inputs[3:])]
