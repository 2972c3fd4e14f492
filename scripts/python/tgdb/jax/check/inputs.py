"""The inputs that a check tries, made from the user's own."""

from __future__ import annotations

import dataclasses
import inspect
import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import jax
import numpy as np

from ...errors import InputError, headline

_SIZES = (1, 2, 3, 17, 33, 65, 129, 257, 1025, 4099)
_MOST_ELEMENTS = 1 << 20  # or twice as many as the user's
VALUES: dict[str, Callable[[Any, Any], Any]] = {
    "large values": lambda x, _: x * 100,
    "tiny values": lambda x, _: x / 1000,
    "values far above 0": lambda x, _: x + 100,
    "values far below 0": lambda x, _: x - 100,
    "negated values": lambda x, _: -x,
    "zeros": lambda x, _: x * 0,
    "ones": lambda x, _: x * 0 + 1,
    "small integers": lambda x, chance: chance.integers(-3, 4, x.shape),
    "a few peaks": lambda x, chance: x + 50 * (chance.random(x.shape) < 0.02),
    "rising values": lambda x, _: (
        x + np.linspace(0, 60, x.shape[-1] if x.ndim else 1).reshape(x.shape[-1:])
    ),
}


@dataclasses.dataclass(frozen=True)
class Recipe:
    sizes: tuple[
        tuple[int, int], ...
    ] = ()  # each of the user's lengths that changes, and its new one
    values: str | None = None
    seed: int = 0

    def with_size(self, old: int, new: int) -> Recipe:
        return dataclasses.replace(
            self, sizes=tuple(sorted((dict(self.sizes) | {old: new}).items()))
        )


def _is_array(x: Any) -> bool:
    return isinstance(x, (jax.Array, np.ndarray)) and not jax.numpy.issubdtype(
        x.dtype, jax.dtypes.prng_key
    )


class Inputs:
    """All the dims of one length change together."""

    def __init__(self, reference: Any, given: Any, assumptions: Iterable[Any]) -> None:
        words = (
            ((), given)
            if isinstance(given, dict)
            else (tuple(given) if isinstance(given, (tuple, list)) else (given,), {})
        )
        try:
            self.bound = inspect.signature(reference).bind(*words[0], **words[1])
        except TypeError as error:
            raise InputError(f"the reference cannot take the given inputs: {error}") from error
        named, self.form = jax.tree.flatten_with_path(dict(self.bound.arguments))
        self.leaves = [x for _, x in named]
        self.places = [place for place, x in enumerate(self.leaves) if _is_array(x)]
        self.own = [np.asarray(self.leaves[place]) for place in self.places]
        self.roots = [named[place][0][0].key for place in self.places]
        self.names = [
            root + jax.tree_util.keystr(named[k][0][1:]) for root, k in zip(self.roots, self.places)
        ]
        self.fixed, self.multiple, self.conditions = set[str](), 1, list[Callable[..., Any]]()
        for one in (
            [assumptions] if isinstance(assumptions, str) or callable(assumptions) else assumptions
        ):
            self._assume(one)

    def arguments(self, arrays: Iterable[Any]) -> dict[str, Any]:
        own = dict(zip(self.places, arrays))
        tree = jax.tree.unflatten(self.form, [own.get(k, x) for k, x in enumerate(self.leaves)])
        return {name: tree[name] for name in self.bound.arguments}

    def call(self, function: Callable[..., Any], *arrays: Any) -> list[Any]:
        bound = inspect.BoundArguments(self.bound.signature, self.arguments(arrays))
        return list(jax.tree.leaves(function(*bound.args, **bound.kwargs)))

    def _assume(self, one: Any) -> None:
        """An array has no layout, and cannot be overwritten."""
        text = one if isinstance(one, str) else ""
        if found := re.fullmatch(r"\s*(contiguous|fixed|overwrites)((?:[ ,]+\w+)*)\s*", text):
            names = re.findall(r"\w+", found[2]) or self.roots
            if unknown := [name for name in names if name not in self.roots]:
                raise InputError(
                    f"an assumption names {unknown[0]}, but there are only {', '.join(self.roots)}"
                )
            self.fixed.update(names if found[1] == "fixed" else ())
        elif found := re.fullmatch(r"\s*multiples? of ([1-9]\d*)\s*", text):
            self.multiple = int(found[1])
        else:
            self.conditions.append(
                lambda x: eval(text, self.arguments(x)) if text else self.call(one, *x)[0]
            )
            try:
                holds = self.conditions[-1](self.own)
            except Exception as error:
                raise InputError(f"the assumption '{one}' raises {headline(error)}") from error
            if not holds:
                raise InputError(f"the assumption '{one}' is false of the given inputs")

    def lengths(self) -> list[int]:
        pinned = {n for x, root in zip(self.own, self.roots) if root in self.fixed for n in x.shape}
        return sorted({n for x in self.own for n in x.shape if n > 1} - pinned)

    def sizes_for(self, length: int) -> list[int]:
        step = self.multiple if length % self.multiple == 0 else 1
        return sorted({-(-n // step) * step for n in (*_SIZES, length - 1, length + 1)} - {length})

    def recipes(self) -> Iterator[Recipe]:
        yield from (Recipe(values=name) for name in VALUES)
        yield from (
            Recipe().with_size(old, new) for old in self.lengths() for new in self.sizes_for(old)
        )

    def _made(self, x: Any, recipe: Recipe, chance: Any) -> Any:
        shape = [dict(recipe.sizes).get(n, n) for n in x.shape]
        if tuple(shape) != x.shape or recipe.seed:
            x = chance.choice(x.ravel(), shape) if x.size else np.zeros(shape, x.dtype)
        if recipe.values and jax.numpy.issubdtype(x.dtype, jax.numpy.floating):
            x = np.asarray(VALUES[recipe.values](x.astype(float), chance)).astype(x.dtype)
        return np.asarray(x)

    def made(self, recipe: Recipe) -> list[Any] | None:
        """None if they are too large, or against an assumption."""
        sizes, chance = dict(recipe.sizes), np.random.default_rng(recipe.seed)
        count = sum(math.prod(sizes.get(n, n) for n in x.shape) for x in self.own)
        if count > max(_MOST_ELEMENTS, 2 * sum(x.size for x in self.own)):
            return None
        arrays = [
            x if root in self.fixed else self._made(x, recipe, chance)
            for x, root in zip(self.own, self.roots)
        ]
        return arrays if all(holds(arrays) for holds in self.conditions) else None
