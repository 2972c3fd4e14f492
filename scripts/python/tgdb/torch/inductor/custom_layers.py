"""The layers of bisection that are the user's own: what they have added to Inductor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...errors import InputError
from ...target import Layer, Switch
from .. import settings
from . import additions, switches
from .additions import DECOMPOSITION, LOWERING, PASS, PATTERN, Addition
from .hooks import Observer

PREFIX = "custom "  # of each layer's name
_KINDS = (PATTERN, LOWERING, DECOMPOSITION, PASS)  # a pass may only apply patterns
_ADVICE = {PASS: " (or leave it out of `options`)"}

# Patterns that have matched, since those in a pass of the user's are in no table of Inductor's.
_matched: dict[int, Addition] = {}


def _present() -> list[Addition]:
    return [*_matched.values(), *additions.registered(), *additions.among(settings.of_compiler())]


def _alibi_for(kind: str, own: Sequence[Addition]) -> str | None:
    """A graph that is right when eager runs its ops was not spoilt by whoever rewrote it."""
    is_scheduling = any(str(addition.key).endswith("fusion_custom_pass") for addition in own)
    return None if kind == LOWERING or is_scheduling else "lowering"


def layers_of(record: Observer) -> Iterator[Layer]:
    _matched.clear()
    for entry in record.patterns:
        if addition := additions.pattern_of(entry):
            _matched[id(entry)] = addition
    present = _present()
    for kind in _KINDS:
        own = [addition for addition in present if addition.kind == kind]
        places = {addition.name: addition.place or "" for addition in reversed(own)}
        if own:
            alibi = _alibi_for(kind, own)
            yield Layer(PREFIX + kind, list(places), places=list(places.values()), alibi=alibi)


def _without_passes(dropped: Sequence[Addition]) -> Iterator[str]:
    for name in dict.fromkeys(addition.key for addition in dropped):
        path, passes = settings.path_of(name), settings.current()[name]
        several = passes if isinstance(passes, (list, tuple)) else []
        kept = [k for k, one in enumerate(several) if all(one is not x.value for x in dropped)]
        yield f"{path} = " + (f"[{path}[k] for k in {kept}]" if kept else "None")


def text_of(switch: Switch) -> str:
    kind = str(switch.layer).removeprefix(PREFIX)
    dropped = [x for x in _present() if x.kind == kind and x.name in switch]
    if not dropped:
        raise InputError(f"there is no {switch.layer} {', '.join(switch)}")
    names = " ".join(", ".join(switch).split())
    advice = f"# Remove your {kind} {names}, or put this after it is registered"
    if kind == PASS:
        code = "\n".join(_without_passes(dropped))
    elif kind == PATTERN:
        code = switches.without_own_patterns(sorted({x.code.__name__ for x in dropped}))
    else:
        drop = switches.falling_back if kind == LOWERING else switches.without_decompositions
        code = drop(list(dict.fromkeys(str(addition.key) for addition in dropped)))
    if any(x.table is additions.user_lowerings() for x in dropped if x.table):
        code += "\n    lowering.user_lowerings.pop(op, None)"
    return f"{advice}{_ADVICE.get(kind, '')}.\n{code}"
