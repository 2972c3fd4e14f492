"""What the user says that the kernel may rely on."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from ...errors import InputError, headline
from .subject import Subject

GRADIENT = "gradient"  # the name of those that arrive at the results
Assumption = str | Callable[..., Any]


class Assumptions:
    def __init__(self, subject: Subject, given: Iterable[Assumption]) -> None:
        self.subject = subject
        self.given = [given] if isinstance(given, str) or callable(given) else list(given)
        self.names: dict[str, set[str]] = {"contiguous": set(), "fixed": set(), "overwrites": set()}
        self.multiple = 1
        self.conditions: list[Callable[[Sequence[Any]], Any]] = []
        for one in self.given:
            self._add(one)

    def _add(self, one: Assumption) -> None:
        if not isinstance(one, str):
            self._add_condition(repr(one), lambda leaves: self.subject.call(one, leaves))
        elif found := re.fullmatch(r"\s*(contiguous|fixed|overwrites)((?:[ ,]+\w+)*)\s*", one):
            self.names[found[1]] |= self._leaves_named(re.findall(r"\w+", found[2]))
        elif found := re.fullmatch(r"\s*multiples? of ([1-9]\d*)\s*", one):
            self.multiple = int(found[1])
        else:
            names = {"torch": torch}
            self._add_condition(one, lambda x: eval(one, names | self.subject.arguments(x)))

    def _leaves_named(self, words: Sequence[str]) -> set[str]:
        roots = {name: re.split(r"[\[.]", name)[0] for name in [*self.subject.names, GRADIENT]}
        if unknown := [word for word in words if word not in roots.values()]:
            known = ", ".join(dict.fromkeys(roots.values()))
            raise InputError(f"an assumption names {unknown[0]}, but there are only {known}")
        return {name for name, root in roots.items() if not words or root in words}

    def _add_condition(self, text: str, condition: Callable[[Sequence[Any]], Any]) -> None:
        try:
            holds = bool(condition(self.subject.leaves))
        except Exception as error:
            raise InputError(f"the assumption '{text}' raises {headline(error)}") from error
        if not holds:
            raise InputError(f"the assumption '{text}' is false of the given inputs")
        self.conditions.append(condition)

    def says(self, word: str, name: str) -> bool:
        return name in self.names[word]

    def allow_sizes(self, sizes: Sequence[int], own: Sequence[int]) -> bool:
        """A multiple is asked only of the sizes that are one in the user's inputs."""
        return all(n % self.multiple == 0 or old % self.multiple for n, old in zip(sizes, own))

    def hold_for(self, leaves: Sequence[Any]) -> bool:
        return all(condition(leaves) for condition in self.conditions)
