"""RNN, GRU and LSTM, unrolled over time."""

from typing import Any

from ...builder.terms import Word
from .call import Call, reads, support

_DEFAULTS = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}


class _Cell:
    """The weights of one direction. A state is a list: the hidden one, and an LSTM's cell."""

    def __init__(self, c: Call, direction: int) -> None:
        def own(place: int) -> Any:
            return c.optional(place) and c.op("select", c[place], 0, direction)

        self.c, self.weight, self.recurrence = c, own(1), own(2)
        biases: list[Any] = c.ops(2, "chunk", own(3), 2) if c.optional(3) else [None, None]
        self.bias, self.hidden_bias = biases
        self.peepholes = c.ops(3, "chunk", own(7), 3) if c.optional(7) else None
        count = len(_DEFAULTS[c.kind])
        given = [name.decode() for name in c.get("activations", [])][direction * count :][:count]
        self.activations = given or _DEFAULTS[c.kind]
        support(set(self.activations) <= {"Sigmoid", "Tanh", "Relu"}, "those activations")

    def activate(self, place: int, x: Any) -> Any:
        return self.c.op(self.activations[place].lower(), x)

    def step(self, projected: Any, state: list[Any]) -> list[Any]:
        c = self.c
        recurred = c.op("linear", state[0], self.recurrence, self.hidden_bias)
        if c.kind == "GRU":
            return [self._gru(projected, recurred, state[0])]
        total = c.op("add", projected, recurred)
        return [self.activate(0, total)] if c.kind == "RNN" else self._lstm(total, state[1])

    def _gru(self, projected: Any, recurred: Any, hidden: Any) -> Any:
        c = self.c
        ours, theirs = (c.ops(3, "chunk", x, 3, -1) for x in (projected, recurred))
        update, reset = (self.activate(0, c.op("add", ours[i], theirs[i])) for i in range(2))
        if c.get("linear_before_reset"):
            memory = c.op("mul", reset, theirs[2])
        else:
            last = [x and c.ops(3, "chunk", x, 3)[2] for x in (self.recurrence, self.hidden_bias)]
            memory = c.op("linear", c.op("mul", reset, hidden), *last)
        new = self.activate(1, c.op("add", ours[2], memory))
        return c.op("add", c.op("mul", c.op("rsub", update, 1), new), c.op("mul", update, hidden))

    def _lstm(self, total: Any, cell: Any) -> list[Any]:
        c = self.c
        parts = c.ops(4, "chunk", total, 4, -1)

        def gate(place: int, seen: Any) -> Any:
            x = parts[place]
            return self.activate(
                0, c.op("addcmul", x, self.peepholes[place], seen) if self.peepholes else x
            )

        added = c.op("mul", gate(0, cell), self.activate(1, parts[3]))
        cell = c.op("add", c.op("mul", gate(2, cell), cell), added)
        return [c.op("mul", gate(1, cell), self.activate(2, cell)), cell]


def _initial_state(c: Call, direction: int) -> list[Any]:
    layout = c.get("layout", 0)
    zeros = c.op("zeros", [c.sizes(c.x)[1 - layout], c[2].shape[2]], dtype=Word(c.x.dtype))
    places = (5, 6) if c.kind == "LSTM" else (5,)
    return [
        c.op("select", c[own], layout, direction) if c.optional(own) else zeros for own in places
    ]


def _unrolled(c: Call, direction: int) -> list[Any]:
    """All the hidden states, and then the last state."""
    cell, state, layout = _Cell(c, direction), _initial_state(c, direction), c.get("layout", 0)
    projected, steps = c.op("linear", c.x, cell.weight, cell.bias), c.x.shape[layout]
    lengths = c.optional(4) and c.op("unsqueeze", c.indices(c[4], steps + 1), 1)
    is_reversed, hiddens = direction == 1 or c.get("direction") == "reverse", {}
    for time in reversed(range(steps)) if is_reversed else range(steps):
        new = cell.step(c.op("select", projected, layout, time), state)
        hiddens[time] = new[0]
        if lengths:
            is_within = c.op("gt", lengths, time)
            hiddens[time] = c.op("where", is_within, new[0], 0)
            new = [c.op("where", is_within, *pair) for pair in zip(new, state)]
        state = new
    return [c.op("stack", [hiddens[time] for time in range(steps)], layout), *state]


@reads(*_DEFAULTS)
def recurrent(c: Call) -> Any:
    support(c.get("clip") is None and not c.get("input_forget"), "clip or input_forget")
    c.freeze()
    layout = c.get("layout", 0)
    hiddens, *states = zip(*(_unrolled(c, direction) for direction in range(c[1].shape[0])))
    return [c.op("stack", hiddens, layout + 1), *(c.op("stack", own, layout) for own in states)]
