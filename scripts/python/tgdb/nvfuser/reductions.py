"""The ops of fd.ops that reduce, scan, sort, and multiply matrices."""

import functools
import math
from typing import Any

import torch

from ..errors import UnavailableError
from .dtypes import INTEGER, DataType, kind_of, name_of, widened
from .pointwise import as_tensor_term, converted
from .shapes import dim_of
from .terms import Evaluator, Term, op, torch_dtype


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


def _scan(name: str, joins: str, b: Evaluator, arg: Term, dim: int, init: Any = None) -> Term:
    """Unlike a reduction, it keeps its dtype."""
    keywords = {"dtype": torch_dtype(arg.dtype)} if joins in ("add", "mul") else {}
    result = b.call(name, arg, dim, **keywords)
    if init is None:
        return result
    return b.call(joins, result, as_tensor_term(b, converted(b, init, arg.dtype)))


_SCANS = {"cumsum": "add", "cumprod": "mul", "cummax": "maximum", "cummin": "minimum"}
for _name, _joins in _SCANS.items():
    op(_name)(functools.partial(_scan, _name, _joins))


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


@op("grouped_mm")
def grouped_mm(
    b: Evaluator, mat1: Term, mat2: Term, offsets: Term, *scales: Any, **options: Any
) -> Term:
    if scales or options:
        raise UnavailableError("tgdb cannot import a grouped product with scales")
    return b.call("_grouped_mm", mat1, mat2, converted(b, offsets, "i32"))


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
