"""If, Loop and Scan, as ops that hold regions.

A region is spelt once, for operands of one type and any value. Where that will not do, as when the
turn decides a shape, the loop is spelt out turn by turn. A branch whose condition is known stands
in the If's place, since the other one need not suit these shapes.
"""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ...builder.graph import Region
from ...builder.terms import Name, Type
from ...errors import InputError, UnavailableError
from .call import Call, Tensor, support

Spell = Callable[[Any, Sequence[Any]], list[Tensor]]  # spells out a graph on those inputs
_MOST_TURNS = 4096  # that are spelt out
_IN_A_REGION = frozenset([""])  # what a parameter depends on, in place of an input's name


def _parameter(x: Tensor, wanted: str) -> Tensor:
    own = Tensor(x.dtype, list(x.shape), wanted, Name(wanted), sources=x.sources)
    own.depends_on = _IN_A_REGION
    return own


def _region(
    c: Call, role: str, parameters: Sequence[Tensor], build: Callable[[], list[Tensor]]
) -> tuple[Region, list[Tensor]]:
    types = {c.context.name_of(x): Type(x.dtype, x.shape) for x in parameters}
    with c.context.builder.region(f"{c.node.output[0]}_{role}", types) as region:
        outputs = build()
        region.outputs = [c.context.name_of(x) for x in outputs]
    return region, outputs


def _results(
    c: Call, op: str, before: Sequence[Any], after: Sequence[Any], like: Sequence[Tensor]
) -> list[Tensor]:
    """The op's arguments are `before`, `after`, and what the regions among the first capture."""
    regions = [own for own in before if isinstance(own, Region)]
    captured = c.context.builder.captures(regions, c.context.types.__getitem__)
    for region in regions:
        region.stand_ins = {x: c.context.sizes[x] for x in captured if x in c.context.sizes}
    names = c.ops(len(like), op, *before, *after, captured)
    return [
        Tensor(x.dtype, list(x.shape), x.wanted, name, sources=x.sources)
        for x, name in zip(like, names)
    ]


def _as_region(c: Call, attempt: Callable[[], list[Tensor]]) -> list[Tensor] | None:
    """None if no region can hold it. One that waits for an input's value fails as usual."""
    try:
        return attempt()
    except UnavailableError:
        needed = c.context.needed
        if needed and not needed[0][needed[1]].depends_on & _IN_A_REGION:
            raise
        c.context.needed = None
        return None


def _types_of(items: Sequence[Tensor]) -> list[tuple[str, list[int]]]:
    return [(x.dtype, list(x.shape)) for x in items]


def _cond(c: Call, spell: Spell) -> list[Tensor]:
    then, ours = _region(c, "then", [], lambda: spell(c.get("then_branch"), []))
    otherwise, theirs = _region(c, "else", [], lambda: spell(c.get("else_branch"), []))
    if _types_of(ours) != _types_of(theirs):
        if c.x.slots is not None or [x.rank for x in ours] != [x.rank for x in theirs]:
            c.number(0)
        c.context.has_symbols = c.context.has_found_sizes = True
    return _results(c, "cond", [c.x, then, otherwise], [], ours)


def _branch(c: Call, spell: Spell) -> list[Tensor]:
    if c.x.known is None:
        try:
            return _cond(c, spell)
        except InputError:
            if c.x.slots is None:
                raise
    return spell(c.get("then_branch" if c.number(0) else "else_branch"), [])


def _stack_of(x: Tensor, length: int) -> Tensor:
    return dataclasses.replace(x, shape=[length, *x.shape])


def _flag(c: Call, x: Tensor) -> Tensor:
    return Tensor("bool", [], x.wanted, c.op("reshape", x, [])) if x.rank else x


def _is_true(x: Tensor | None) -> bool:
    return x is None or (x.known is not None and not x.is_frozen and bool(x.known.all()))


def _while_loop(c: Call, spell: Spell) -> list[Tensor]:
    """It carries the turn and the condition before the loop's own values."""
    limit, starts, body = c.optional(0), c.optional(1), c.get("body")
    true = c.constant(True, "bool")
    carried = [c.constant(0, "i64"), _flag(c, starts or true), *filter(None, c.inputs[2:])]
    ends_early = not _is_true(starts)

    def parameters() -> list[Tensor]:
        return [_parameter(x, info.name) for x, info in zip(carried, body.input)]

    def test() -> list[Tensor]:
        turn, goes_on = tested[:2]
        if not limit:
            return [goes_on]
        is_early = c.op("lt", turn, c.op("reshape", limit, []) if limit.rank else limit)
        return [Tensor("bool", [], "goes_on", c.op("logical_and", is_early, goes_on))]

    def step() -> list[Tensor]:
        nonlocal ends_early
        flag = c.constant([True], "bool") if starts and starts.rank else true
        goes_on, *outputs = spell(body, [given[0], flag, *given[2:]])
        support(_types_of(outputs[: len(given) - 2]) == _types_of(given[2:]), "shapes that change")
        ends_early |= starts is not None and not _is_true(goes_on)
        following = Tensor("i64", [], "turn", c.op("add", given[0], 1))
        return [following, _flag(c, goes_on) if starts else given[1], *outputs]

    tested, given = parameters(), parameters()
    regions = [_region(c, "test", tested, test)[0]]
    region, outputs = _region(c, "body", given, step)
    turns = max(limit.array.item(), 0) if limit and limit.known is not None else 1
    is_counted = limit and limit.known is not None and not ends_early
    if len(outputs) > len(carried) and not is_counted:
        c.context.has_symbols = c.context.has_found_sizes = True
    like = carried + [_stack_of(x, turns) for x in outputs[len(carried) :]]
    return _results(c, "while_loop", [*regions, region], [carried], like)[2:]


def _stacked(c: Call, turns: Sequence[Sequence[Tensor]]) -> Iterator[Tensor]:
    for items in zip(*turns):
        yield Tensor(items[0].dtype, [len(items), *items[0].shape], "", c.op("stack", items))


def _unrolled_loop(c: Call, spell: Spell) -> list[Tensor]:
    limit, state = c.number(0), list(c.inputs[2:])
    goes_on = c.optional(1) or c.constant(True, "bool")
    turns: list[list[Tensor]] = []
    if c.optional(0) and c.x.has_dims:
        c.freeze()
    c.number(1)
    while limit is None or len(turns) < limit:
        if c.optional(1):
            support(
                goes_on.known is not None,
                "a loop whose end is known only at run time, and whose turns differ in shape",
            )
            if goes_on.is_frozen:
                c.freeze()
            if not goes_on.known.all():
                break
        support(len(turns) < _MOST_TURNS, f"more than {_MOST_TURNS} turns of such a loop")
        inputs = [c.constant(len(turns), "i64"), goes_on, *state]
        goes_on, *outputs = spell(c.get("body"), inputs)
        state = list(outputs[: len(state)])
        turns.append(outputs[len(state) :])
    return [*filter(None, state), *_stacked(c, turns)]


def _loop(c: Call, spell: Spell) -> list[Tensor]:
    """Once a value has been missed, a loop over known values is worked out."""
    if c.context.folds_all and all(x.known is not None for x in c.inputs if x):
        return _unrolled_loop(c, spell)
    return _as_region(c, lambda: _while_loop(c, spell)) or _unrolled_loop(c, spell)


def _reordered(c: Call, x: Tensor, side: str, place: int) -> Tensor:
    """Between a Scan's input or output, and a tensor that is gone through forward along dim 0."""
    axis, is_reversed = (
        (c.get(f"scan_{side}_{name}") or [0] * (place + 1))[place]
        for name in ("axes", "directions")
    )
    dims = list(range(x.rank))
    if side == "input":
        dims.insert(0, dims.pop(axis))
    else:
        dims.insert(axis % x.rank, dims.pop(0))
    moved: Any = c.op("flip", x, [axis if side == "input" else 0]) if is_reversed else x
    moved = c.op("permute", moved, dims) if axis else moved
    shape = [x.shape[dim] for dim in dims]
    return x if moved is x else Tensor(x.dtype, shape, x.wanted, moved, sources=x.sources)


def _scan(c: Call, spell: Spell) -> list[Tensor]:
    support(c.opset >= 9, "the Scan of opset 8")
    given, body = list(filter(None, c.inputs)), c.get("body")
    state = given[: -c.get("num_scan_inputs")]
    scanned = [_reordered(c, x, "input", i) for i, x in enumerate(given[len(state) :])]
    slices = [dataclasses.replace(x, shape=x.shape[1:]) for x in scanned]
    parameters = [_parameter(x, info.name) for x, info in zip(state + slices, body.input)]
    region, outputs = _region(c, "body", parameters, lambda: spell(body, parameters))
    if _types_of(outputs[: len(state)]) != _types_of(state):
        raise InputError("its state changes its type")
    like = state + [_stack_of(x, scanned[0].shape[0]) for x in outputs[len(state) :]]
    results = _results(c, "scan", [region], [state, scanned], like)
    stacks = [_reordered(c, x, "output", i) for i, x in enumerate(results[len(state) :])]
    return results[: len(state)] + stacks


CONTROL = {"If": _branch, "Loop": _loop, "Scan": _scan}
