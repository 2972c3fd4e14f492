"""The ops of fd.ops that make, view, join and index tensors."""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from .dtypes import INTEGER, DataType, kind_of, name_of
from .pointwise import common_dtype, converted, promoting
from .terms import Evaluator, Term, op, term_of, torch_dtype, value_of


def dim_of(x: Term, dim: int) -> int:
    if not -max(x.rank, 1) <= dim < max(x.rank, 1):
        raise IndexError(f"a tensor of rank {x.rank} has no dim {dim}")
    return dim % max(x.rank, 1)


@op("size")
def size(b: Evaluator, arg: Term, dim: int) -> Term:
    return b.scalar("sym_size", arg.value.shape[dim_of(arg, dim)], "i64", arg, dim)


@op("broadcast_in_dim")
def broadcast_in_dim(b: Evaluator, arg: Term, shape: Any, broadcast_dims: Sequence[int]) -> Term:
    dims, sizes = [dim + len(shape) if dim < 0 else dim for dim in broadcast_dims], list(shape)
    if len(dims) != arg.rank or dims != sorted(set(dims) & set(range(len(sizes)))):
        raise ValueError(
            f"broadcast_dims must place each of {arg.rank} dims in {len(sizes)}, in rising order"
        )
    for own, dim in enumerate(dims):
        if value_of(sizes[dim]) == -1:
            sizes[dim] = size(b, arg, own)
        if arg.value.shape[own] not in (1, value_of(sizes[dim])):
            raise ValueError(f"cannot broadcast {list(arg.value.shape)} to {value_of(sizes)}")
    sizes = [1 if value_of(x) == -1 else x for x in sizes]
    return b.view("prims.broadcast_in_dim", arg, sizes, dims)


@op("broadcast")
def broadcast(b: Evaluator, arg: Term, is_broadcast_dim: Sequence[bool]) -> Term:
    kept = [dim for dim, is_new in enumerate(is_broadcast_dim) if not is_new]
    return broadcast_in_dim(b, arg, [-1] * len(is_broadcast_dim), kept)


@op("expand")
def expand(b: Evaluator, arg: Term, shape: Any) -> Term:
    return b.view("expand", arg, shape)


@op("reshape", "view")
def reshape(b: Evaluator, arg: Term, shape: Any) -> Term:
    return b.view("reshape", arg, [converted(b, size, "i64") for size in shape])


@op("permute")
def permute(b: Evaluator, arg: Term, dims: Sequence[int]) -> Term:
    return b.view("permute", arg, dims)


@op("squeeze")
def squeeze(b: Evaluator, arg: Term, dims: Sequence[int], squeeze_expanded: bool = False) -> Term:
    for dim in dims:
        if arg.value.shape[dim_of(arg, dim)] != 1:
            if not squeeze_expanded:
                raise ValueError(f"dim {dim} of {list(arg.value.shape)} is not of size 1")
            arg = b.view("slice", arg, dim, 0, 1)
    return b.view("squeeze", arg, dims)


def outermost_first(stride_order: Sequence[int]) -> list[int]:
    """A stride order gives each dim its place in memory, with 0 for the innermost."""
    rank = len(stride_order)
    places = [place + rank if place < 0 else place for place in stride_order]
    if sorted(places) != list(range(rank)):
        raise ValueError(f"the stride order {list(stride_order)} is no permutation")
    return sorted(range(rank), key=lambda dim: -places[dim])


@op("stride_order")
def with_stride_order(b: Evaluator, arg: Term, stride_order: Sequence[int]) -> Term:
    order = outermost_first(stride_order or range(arg.rank)[::-1])
    if order == list(range(arg.rank)):
        return b.call("clone", arg, memory_format=torch.contiguous_format)
    dense = b.call("clone", b.view("permute", arg, order), memory_format=torch.contiguous_format)
    return b.view("permute", dense, [order.index(dim) for dim in range(arg.rank)])


@op("slice")
def sliced(
    b: Evaluator,
    arg: Term,
    start_indices: Any,
    end_indices: Any,
    strides: Any = None,
    manual_normalization: bool = False,
) -> Term:
    steps = [1] * arg.rank if strides is None else strides
    if not len(start_indices) == len(end_indices) == len(steps) == arg.rank:
        raise ValueError(f"each of the {arg.rank} dims needs one start, end and stride")
    result = arg
    for dim, bounds in enumerate(zip(start_indices, end_indices, steps)):
        is_fixed = all(term_of(x).is_constant for x in bounds)
        if not is_fixed or value_of(bounds) != [0, arg.value.shape[dim], 1]:
            result = b.view("slice", result, dim, *bounds)
    return b.view("alias", arg) if result is arg else result


@op("pad")
def pad(b: Evaluator, arg: Term, pad_widths: Any, value: Any = None) -> Term:
    fill = converted(b, 0 if value is None else value, arg.dtype)
    return b.call("constant_pad_nd", arg, pad_widths, fill)


@op("cat")
def cat(b: Evaluator, tensors: Sequence[Term], dim: int = 0, manual_padding: bool = False) -> Term:
    if len({x.dtype for x in tensors}) != 1:
        raise TypeError("it needs one or more tensors of the same dtype")
    if manual_padding:  # each is already padded with zeros to the whole
        return functools.reduce(lambda total, x: b.call("add", total, x), tensors)
    return b.call("cat", tensors, dim)


def _index(b: Evaluator, index: Term) -> Term:
    if kind_of(index.dtype) != INTEGER:
        raise TypeError(f"an index must be an integer, not {index.dtype}")
    return converted(b, index, "i64")


@op("index_select")
def index_select(b: Evaluator, arg: Term, index: Term, dim: int) -> Term:
    flat = index if index.rank == 1 else b.view("reshape", index, [-1])
    return b.call("index_select", arg, dim, _index(b, flat))


@op("select")
def select(b: Evaluator, arg: Term, index: Any, dim: int) -> Term:
    return b.view("select", arg, dim, index)


@op("gather")
def gather(b: Evaluator, arg: Term, index: Term, dim: int) -> Term:
    return b.call("gather", arg, dim, _index(b, index))


@op("take_along_axis")
def take_along_axis(b: Evaluator, arg: Term, index: Term, dim: int) -> Term:
    return b.call("take_along_dim", arg, _index(b, index), dim)


@op("scatter")
def scatter(b: Evaluator, arg: Term, index: Term, src: Any, dim: int) -> Term:
    return b.call("scatter", arg, dim, _index(b, index), src)


@op("index_put_accumulate")
def index_put_accumulate(b: Evaluator, acc: Term, index: Term, value: Term) -> Term:
    if index.rank == value.rank > 1:
        index = b.view("squeeze", index, [-1])
    return b.call("index_put", acc, [_index(b, index)], value, True)


@op("triu")
def triu(b: Evaluator, input: Term, diagonal: Any = 0) -> Term:
    return b.call("triu", input, diagonal)


@op("full")
def full(b: Evaluator, shape: Any, fill_value: Any, dtype: Any = DataType.Float) -> Term:
    fill = converted(b, fill_value, name_of(dtype))
    return b.call("full", shape, fill, dtype=torch_dtype(fill.dtype))


def _scaled(b: Evaluator, x: Term, factor: Any, offset: Any) -> Term:
    result = x
    for name, operand, neutral in [("mul", factor, 1), ("add", offset, 0)]:
        if not (term_of(operand).is_constant and value_of(operand) == neutral):
            result = promoting(name, b, result, operand)
    return result


@op("iota")
def iota(
    b: Evaluator, length: Any, start: Any = None, step: Any = None, dtype: Any = DataType.Int
) -> Term:
    start, step, wanted = start or 0, 1 if step is None else step, name_of(dtype)
    if kind_of(wanted) == kind_of(common_dtype(start, step)) == INTEGER:
        keywords = {"dtype": torch_dtype(wanted), "requires_grad": False}
        return b.call("prims.iota", length, start=start, step=step, **keywords)
    return converted(b, _scaled(b, iota(b, length), step, start), wanted)


@op("uniform")
def uniform(
    b: Evaluator, minval: Any, maxval: Any, shape: Any, dtype: Any = DataType.Float
) -> Term:
    drawn = b.call("rand", shape, dtype=torch_dtype(name_of(dtype)))
    return converted(b, _scaled(b, drawn, promoting("sub", b, maxval, minval), minval), drawn.dtype)


@op("normal")
def normal(b: Evaluator, mean: Any, std: Any, shape: Any, dtype: Any = DataType.Float) -> Term:
    drawn = b.call("randn", shape, dtype=torch_dtype(name_of(dtype)))
    return converted(b, _scaled(b, drawn, std, mean), drawn.dtype)


op("rand_like")(lambda b, arg: b.call("rand_like", arg))
op("randn_like")(lambda b, arg: b.call("randn_like", arg))
