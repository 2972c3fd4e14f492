"""The ops of fd.ops that reduce, scan, sort, multiply matrices and normalise."""

import functools
import math
from typing import Any

import torch

from ..errors import UnavailableError
from .dtypes import INTEGER, DataType, kind_of, name_of, widened
from .pointwise import converted
from .shapes import dim_of
from .terms import Evaluator, Term, op, value_of


def _dims(x: Term, dims: Any) -> list[int]:
    listed = range(x.rank) if dims is None else [dims] if isinstance(dims, int) else dims
    found = [dim_of(x, dim) for dim in listed]
    if len(set(found)) < len(found):
        raise ValueError(f"a dim is repeated in {list(listed)}")
    return found or list(range(x.rank))


def _reduce(
    name: str, b: Evaluator, arg: Term, dims: Any = None, keepdim: bool = False, dtype: Any = None
) -> Term:
    if dtype not in (None, DataType.Null):
        arg = converted(b, arg, name_of(dtype))
    elif name in ("sum", "prod") and kind_of(arg.dtype) <= INTEGER:
        arg = converted(b, arg, "i64")
    if not arg.rank:
        return b.call("clone", arg)
    keywords = {"dtype": torch.int32} if arg.dtype == "i32" and name in ("sum", "prod") else {}
    if name != "prod":
        return b.call(name, arg, _dims(arg, dims), bool(keepdim), **keywords)
    for dim in sorted(_dims(arg, dims), reverse=True):
        arg = b.call(name, arg, dim, bool(keepdim), **keywords)
    return arg


for _name, _aten in {"sum": "sum", "prod": "prod", "max": "amax", "min": "amin"}.items():
    op(_name)(functools.partial(_reduce, _aten))


def _spread(
    name: str, b: Evaluator, arg: Term, dims: Any, correction: int = 1, keepdim: bool = False
) -> list[Term]:
    """The variance is a product with 1/n, which widens halves. The mean keeps its dtype."""
    wide = converted(b, arg, widened(arg.dtype))
    variance, *means = b.several(
        name, wide, _dims(arg, dims), correction=correction, keepdim=bool(keepdim)
    )
    return [variance, *(converted(b, mean, arg.dtype) for mean in means)]


op("var")(functools.partial(_spread, "var"))
op("var_mean", results=2)(functools.partial(_spread, "var_mean"))


@op("welford", results=3)
def welford(b: Evaluator, arg: Term, dims: Any) -> list[Term]:
    count = math.prod(arg.value.shape[dim] for dim in _dims(arg, dims))
    variance, mean = b.several("var_mean", arg, _dims(arg, dims), correction=0)
    return [
        mean,
        b.call("mul", variance, count),
        b.call("full_like", mean, count, dtype=torch.int64),
    ]


op("cumsum")(lambda b, arg, dims: b.call("cumsum", arg, dims))
op("cumprod")(lambda b, arg, dims: b.call("cumprod", arg, dims))


@op("argsort")
def argsort(
    b: Evaluator, arg: Term, dim: int, descending: bool = False, stable: bool = False
) -> Term:
    return b.call("argsort", arg, stable=bool(stable), dim=dim, descending=bool(descending))


@op("topk", results=2)
def topk(
    b: Evaluator, arg: Term, k: Any, dim: int = -1, largest: bool = True, sorted: bool = False
) -> list[Term]:
    return b.several("topk", arg, k, dim, bool(largest), bool(sorted))


def _product(name: str, b: Evaluator, arg: Term, other: Term, bias: Any = None) -> Term:
    if arg.dtype != other.dtype:
        raise TypeError(f"the dtypes differ: {arg.dtype} and {other.dtype}")
    return b.call(name, arg, other, *([] if bias is None else [bias]))


op("matmul")(functools.partial(_product, "matmul"))
op("linear")(functools.partial(_product, "linear"))


@op("embedding_fwd")
def embedding_fwd(
    b: Evaluator,
    input: Term,
    weight: Term,
    padding_idx: Any = None,
    max_norm: Any = None,
    norm_type: Any = None,
    scale_grad_by_freq: Any = None,
    sparse: Any = None,
) -> Term:
    if max_norm is not None:
        raise UnavailableError("tgdb cannot import an embedding with max_norm")
    return b.call("embedding", weight, input)


_ATTENTION = "_scaled_dot_product_flash_attention_for_cpu"


def _attention(
    b: Evaluator, name: str, tensors: Any, dropout_p: Any, is_causal: Any, scale: Any
) -> list[Term]:
    if value_of(dropout_p):
        raise UnavailableError("tgdb cannot import attention with dropout")
    return b.several(name, *tensors, 0.0, bool(value_of(is_causal)), scale=value_of(scale))


@op("sdpfa_fwd", results=4)
def sdpfa_fwd(
    b: Evaluator,
    query: Term,
    key: Term,
    value: Term,
    dropout_p: Any = None,
    is_causal: Any = None,
    scale: Any = None,
) -> list[Term]:
    """The last two results are the generator's state, which means nothing without dropout."""
    results = _attention(b, _ATTENTION, [query, key, value], dropout_p, is_causal, scale)
    return [*results, *(b.call("full", [], 0, dtype=torch.int64) for _ in range(2))]


@op("sdpfa_bwd", results=3)
def sdpfa_bwd(
    b: Evaluator,
    grad_output: Term,
    query: Term,
    key: Term,
    value: Term,
    output: Term,
    log_sumexp: Term,
    dropout_p: Any = None,
    is_causal: Any = None,
    philox_seed: Any = None,
    philox_offset: Any = None,
    scale: Any = None,
) -> list[Term]:
    tensors = [grad_output, query, key, value, output, log_sumexp]
    return _attention(b, f"{_ATTENTION}_backward", tensors, dropout_p, is_causal, scale)
