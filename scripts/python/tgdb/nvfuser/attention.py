"""The ops of fd.ops for attention, forward and backward."""

import math
from typing import Any

import torch

from ..errors import UnavailableError
from .terms import Evaluator, Term, op, value_of

_ATTENTION = "_scaled_dot_product_flash_attention_for_cpu"
OLD_OPTIONS = ("dropout_p", "is_causal", "scale")  # of sdpfa_fwd, before it had a bias and a mask


def _with_one_batch_dim(b: Evaluator, x: Term, batch: list[int]) -> Term:
    """nvFuser allows any number of them."""
    inner = list(x.value.shape[len(batch) :])
    if len(batch) == 1:
        return x
    return b.view("reshape", b.view("expand", x, batch + inner), [math.prod(batch), *inner])


def _attention(
    b: Evaluator, name: str, tensors: list[Term], options: tuple[Any, Any, Any], bias: Any = None
) -> list[Term]:
    dropout_p, is_causal, scale = value_of(options)
    if dropout_p:
        raise UnavailableError("tgdb cannot import attention with dropout")
    batch = list(tensors[0].value.shape[:-3])
    flat = [_with_one_batch_dim(b, x, batch) for x in tensors]
    bias = bias and _with_one_batch_dim(b, bias, batch)
    results = b.several(name, *flat, 0.0, bool(is_causal), attn_mask=bias, scale=scale)
    if len(batch) == 1:
        return results
    return [b.view("reshape", x, [*batch, *x.value.shape[1:]]) for x in results]


@op("sdpfa_fwd", results=4)
def sdpfa_fwd(
    b: Evaluator,
    query: Term,
    key: Term,
    value: Term,
    bias: Term | None = None,
    mask: Term | None = None,
    dropout_p: Any = None,
    is_causal: Any = None,
    scale: Any = None,
) -> list[Term]:
    """The last two results are the generator's state, which means nothing without dropout."""
    if mask is not None:
        zero = b.call("full", [], 0, dtype=query.value.dtype)
        penalty = b.call("where", mask, zero, -math.inf)
        bias = penalty if bias is None else b.call("add", bias, penalty)
    results = _attention(b, _ATTENTION, [query, key, value], (dropout_p, is_causal, scale), bias)
    return [*results, *(b.call("full", shape, 0, dtype=torch.uint64) for shape in ([2], []))]


@op("sdpfa_bwd", results=3)
def sdpfa_bwd(
    b: Evaluator,
    grad_output: Term,
    query: Term,
    key: Term,
    value: Term,
    output: Term,
    logsumexp: Term,
    dropout_p: Any = None,
    is_causal: Any = None,
    philox_seed: Any = None,
    philox_offset: Any = None,
    scale: Any = None,
) -> list[Term]:
    tensors = [grad_output, query, key, value, output, logsumexp]
    return _attention(b, f"{_ATTENTION}_backward", tensors, (dropout_p, is_causal, scale))
