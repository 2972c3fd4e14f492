"""The derivatives of constructs, which are constructs again.

Each comes from plain autograd on one run of a region, so it shares no mistake with the rules that
PyTorch has for its higher-order operators.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from ..tensors import leaves
from . import flex
from .constructs import (
    AssociativeScan,
    Choice,
    Construct,
    Loop,
    SavingLoop,
    carried_of,
    combined_prefixes,
)
from .region import Function, Region, like

Given = dict[str, Any]


def _is_inexact(value: Any) -> bool:
    return bool(torch.is_tensor(value) and (value.is_floating_point() or value.is_complex()))


def needs_gradient(given: Given) -> bool:
    return torch.is_grad_enabled() and any(getattr(x, "requires_grad", 0) for x in leaves(given))


def _pulled_back(
    function: Function, values: Sequence[Any], wanted: Sequence[bool], arriving: Sequence[Any]
) -> list[Any]:
    """The gradient of each wanted value, or None. One arrives for each inexact result."""
    with torch.enable_grad():
        own = [
            x.detach().requires_grad_() if is_wanted else x for x, is_wanted in zip(values, wanted)
        ]
        results = filter(_is_inexact, function(*own))
        pairs = [(x, gradient) for x, gradient in zip(results, arriving) if x.requires_grad]
        inputs = [x for x, is_wanted in zip(own, wanted) if is_wanted]
        if not pairs:
            return [None] * len(inputs)
        reached, gradients = zip(*pairs)
        return list(torch.autograd.grad(reached, inputs, gradients, allow_unused=True))


def _gradients(
    function: Function, values: Sequence[Any], wanted: Sequence[bool], arriving: Sequence[Any]
) -> list[Any]:
    """They are all row-major, as branches and turns must agree on that."""
    inputs = [x for x, is_wanted in zip(values, wanted) if is_wanted]
    found = _pulled_back(function, values, wanted, arriving)
    return [
        x.new_zeros(x.shape) if own is None else own.contiguous() for x, own in zip(inputs, found)
    ]


def _spread(gradients: Sequence[Any], wanted: Sequence[bool]) -> list[Any]:
    remaining = iter(gradients)
    return [next(remaining) if is_wanted else None for is_wanted in wanted]


def _of_choice(own: Construct, given: Given, wants: Given, arriving: list[Any], _: Any) -> Given:
    wanted, operands = wants["operands"], [*given["operands"], *arriving]

    def backward(region: Region) -> Region:
        def function(*values: Any) -> list[Any]:
            return _gradients(region.function, values[: len(wanted)], wanted, values[len(wanted) :])

        return Region.traced(f"{region.name}_backward", function, [*map(like, operands)])

    regions = torch.fx.node.map_aggregate(own.regions, backward)
    found = Choice(own.name(), **regions)(**given | {"operands": operands})
    return {"operands": _spread(found, wanted)}


def _carried_into_turns(loop: Loop, given: Given) -> list[Any]:
    """Runs the loop again, and stacks those."""
    carried = carried_of(given)
    count = len(carried)
    parameters = [*map(like, carried), *(like(x, 1) for x in given.get("xs", []))]
    parameters += map(like, given["operands"])

    def saving(*values: Any) -> list[Any]:
        return [*loop.body.function(*values)[:count], *values[:count]]

    regions = {
        key: Region.traced(f"{x.name}_again", saving if x is loop.body else x.function, parameters)
        for key, x in loop.regions.items()
    }
    return (Loop if "xs" in given else SavingLoop)(loop.name(), **regions)(**given)[count:]


def _of_loop(loop: Loop, given: Given, wants: Given, arriving: list[Any], _: Any) -> Given:
    """A scan from the last turn to the first. It carries the gradients of the carried values, and
    the sums of those of the operands."""
    carried, operands = carried_of(given), list(given["operands"])
    is_carried = [_is_inexact(x) for x in carried]
    wanted = [*is_carried, *wants.get("xs", []), *wants["operands"]]
    passed = sum(is_carried)
    sums = [x.new_zeros(x.shape) for x, is_wanted in zip(operands, wants["operands"]) if is_wanted]
    init = [*(x.contiguous() for x in arriving[:passed]), *sums]
    saved = [*(_carried_into_turns(loop, given) if carried else []), *given.get("xs", [])]
    xs = [x.flip(0) for x in [*saved, *arriving[passed:]]]

    def turn(*values: Any) -> list[Any]:
        slices, fixed = values[len(init) : len(init) + len(xs)], values[len(init) + len(xs) :]
        later = [*values[:passed], *slices[len(saved) :]]
        found = _gradients(loop.body.function, [*slices[: len(saved)], *fixed], wanted, later)
        of_slices, of_operands = (
            found[passed : len(found) - len(sums)],
            found[len(found) - len(sums) :],
        )
        return [
            *found[:passed],
            *map(torch.add, values[passed : len(init)], of_operands),
            *of_slices,
        ]

    parameters = [*map(like, init), *(like(x, 1) for x in xs), *map(like, operands)]
    region = Region.traced(f"{loop.body.name}_backward", turn, parameters)
    if init:
        found = Loop("scan", combine_fn=region)(init=init, xs=xs, operands=operands)
    else:
        found = Loop("map", f=region)(xs=xs, operands=operands)
    return {
        "carried" if "carried" in given else "init": _spread(found[:passed], is_carried),
        "operands": _spread(found[passed : len(init)], wants["operands"]),
        "xs": _spread([x.flip(0) for x in found[len(init) :]], wants.get("xs", [])),
    }


def _of_associative(
    own: Construct, given: Given, wants: Given, arriving: list[Any], _: Any
) -> Given:
    count, wanted = len(given["xs"]), [*wants["xs"], *wants["operands"]]

    def function(*values: Any) -> list[Any]:
        combine = own.regions["combine_fn"].function
        return combined_prefixes(combine, list(values[:count]), list(values[count:]))

    values = [*given["xs"], *given["operands"]]
    found = _spread(_gradients(function, values, wanted, arriving), wanted)
    return {"xs": found[:count], "operands": found[count:]}


def _of_flex(
    own: Construct, given: Given, wants: Given, arriving: list[Any], results: Any
) -> Given:
    score_mod, mask_mod = own.regions["score_mod"], own.regions["mask_mod"]
    query, operands = given["query"], given["score_operands"]
    wanted = [True, *[False] * 4, *wants["score_operands"]]

    def joint(*values: Any) -> list[Any]:
        def modified(*inputs: Any) -> list[Any]:
            return [score_mod.function(*inputs)[0].to(values[0].dtype)]

        found = _pulled_back(modified, [*values[:5], *values[6:]], wanted, values[5:6])
        return [found[0], *_spread(found[1:], wanted[5:])]

    regions = {
        "score_mod": flex.element_region("score_mod", score_mod.function, query, "spppp", operands),
        "joint": flex.element_region("joint", joint, query, "spppps", operands),
        "mask_mod": mask_mod
        and flex.element_region(
            "mask_mod", mask_mod.function, query, "pppp", given["mask_operands"]
        ),
    }
    keywords = {key: x for key, x in given.items() if not key.startswith("return_")}
    found = flex.FlexBackward("flex_attention_backward", **regions)(
        **keywords,
        out=results[0],
        logsumexp=results[1],
        grad_out=torch.zeros_like(results[0]) if arriving[0] is None else arriving[0],
        grad_logsumexp=arriving[1],
    )
    has_gradient = [x is not None for x in regions["joint"].outputs()[1:]]
    return dict(zip(flex.TENSORS, found)) | {"score_operands": _spread(found[3:], has_gradient)}


_RULES: dict[type, Any] = {Choice: _of_choice, Loop: _of_loop}
_RULES |= {AssociativeScan: _of_associative, flex.Flex: _of_flex}


class _Differentiated(torch.autograd.Function):  # type: ignore[misc,unused-ignore]
    @staticmethod
    def forward(state: Any, construct: Construct, form: Any, *values: Any) -> Any:
        given = pytree.tree_unflatten(values, form)
        results = construct(**given)
        state.set_materialize_grads(not isinstance(construct, flex.Flex))
        state.construct, state.form = construct, form
        state.others = [None if torch.is_tensor(x) else x for x in [*values, *results]]
        state.save_for_backward(*(x if torch.is_tensor(x) else None for x in [*values, *results]))
        state.casts = [
            functools.partial(
                torch.autocast, x, torch.get_autocast_dtype(x), torch.is_autocast_enabled(x)
            )
            for x in {value.device.type for value in values if torch.is_tensor(value)}
        ]
        return tuple(results)

    @staticmethod
    def backward(state: Any, *arriving: Any) -> Any:
        count = state.form.num_leaves
        saved = [x if own is None else own for own, x in zip(state.saved_tensors, state.others)]
        given, results = pytree.tree_unflatten(saved[:count], state.form), saved[count:]
        wants = pytree.tree_unflatten(state.needs_input_grad[2:], state.form)
        gradients = [own for own, x in zip(arriving, results) if _is_inexact(x)]
        with contextlib.ExitStack() as stack:  # its regions run again as they did
            for cast in state.casts:
                stack.enter_context(cast())
            found = _RULES[type(state.construct)](state.construct, given, wants, gradients, results)
        none = pytree.tree_map(lambda _: None, given)
        return None, None, *pytree.tree_leaves({key: found.get(key, x) for key, x in none.items()})


def differentiably(construct: Construct, given: Given) -> list[Any]:
    if not needs_gradient(given):
        return construct(**given)
    values, form = pytree.tree_flatten(given)
    return list(_Differentiated.apply(construct, form, *values))  # type: ignore[no-untyped-call,unused-ignore]
