"""Branches and loops whose course is known before the model runs."""

from collections.abc import Callable, Sequence
from typing import Any

from .call import Call, Tensor, support

Spell = Callable[[Any, Sequence[Any]], list[Tensor]]  # spells out a graph on those inputs
_MOST_ROUNDS = 4096


def _stacked(c: Call, items: Sequence[Tensor]) -> Tensor:
    return Tensor(
        items[0].dtype, [len(items), *items[0].shape], items[0].wanted, c.op("stack", items)
    )


def _branch(c: Call, spell: Spell) -> list[Tensor]:
    return spell(c.get("then_branch" if c.number(0) else "else_branch"), [])


def _loop(c: Call, spell: Spell) -> list[Tensor]:
    limit, state = c.number(0), list(c.inputs[2:])
    goes_on = c.optional(1) or c.constant(True, "bool")
    rounds: list[list[Tensor]] = []
    if c.optional(0) and c.x.has_dims:
        c.freeze()
    while limit is None or len(rounds) < limit:
        if c.optional(1):
            if not rounds:
                c.number(1)
            support(goes_on.known is not None, "a loop whose end is known only at run time")
            if goes_on.is_frozen:
                c.freeze()
            if not goes_on.known.all():
                break
        support(len(rounds) < _MOST_ROUNDS, f"a loop of more than {_MOST_ROUNDS} rounds")
        inputs = [c.constant(len(rounds), "i64"), goes_on, *state]
        goes_on, *outputs = spell(c.get("body"), inputs)
        state = list(outputs[: len(state)])
        rounds.append(outputs[len(state) :])
    return [*filter(None, state), *(_stacked(c, items) for items in zip(*rounds))]


def _scan(c: Call, spell: Spell) -> list[Tensor]:
    count = c.get("num_scan_inputs")
    support(c.opset >= 9, "the Scan of opset 8")
    support(
        not any(any(own) for name, own in c.attributes.items() if name.startswith("scan_")),
        "a scan that runs backward or along another axis than 0",
    )
    c.freeze()
    state, scanned = (list(filter(None, own)) for own in (c.inputs[:-count], c.inputs[-count:]))
    rounds = []
    for step in range(scanned[0].shape[0]):
        items = [
            Tensor(x.dtype, x.shape[1:], x.wanted, c.op("select", x, 0, step)) for x in scanned
        ]
        outputs = spell(c.get("body"), state + items)
        state = outputs[: len(state)]
        rounds.append(outputs[len(state) :])
    return state + [_stacked(c, items) for items in zip(*rounds)]


CONTROL = {"If": _branch, "Loop": _loop, "Scan": _scan}
