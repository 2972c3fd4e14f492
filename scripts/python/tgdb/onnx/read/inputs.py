"""Sizes and data for a model's inputs, which it does not come with."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...arrays import dtype_name, numpy_dtype
from ...builder.terms import Dim, Source, Type
from ...dtypes import DTYPES
from ...errors import InputError
from ..storage import FLOATS, Model, dtype_of
from .call import Context, Tensor, support
from .folding import MOST_ELEMENTS

_FORMULA = re.compile(r"\w+( *[+*] *\w+)+", re.ASCII)  # as in `past_length + 1`
_SMALL_INTEGERS = (1, 8)  # they may be divisors


def _default_size(name: str, axis: int, rank: int) -> int:
    if "batch" in name.lower() or (axis == 0 and rank > 1 and "seq" not in name.lower()):
        return 2
    if "channel" in name.lower():
        return 3
    return 64 if re.search("height|width", name.lower()) else 16


class Inputs:
    def __init__(
        self,
        context: Context,
        settings: Mapping[str, str],
        model: Model,
        fixed: Mapping[str, Any],
    ) -> None:
        """`fixed` has the inputs whose values the import must know."""
        self.context, self.settings, self.fixed = context, settings, fixed
        self.kept, self.names = model.inputs, model.sources
        self.declared: dict[str, Tensor] = {}
        self.sizes: dict[str, Dim] = {}
        self.generated: list[Tensor] = []

    def _symbol(self, wanted: str, default: int) -> Dim:
        if wanted not in self.sizes:
            name = self.context.builder.declare("size", wanted, default)
            spelt = self.context.builder.spell(name)
            text = self.settings.get(spelt, str(default)).strip()
            if not re.fullmatch(r"[0-9]{1,18}", text):
                raise InputError(f"the size {spelt} must be a whole number, not {text!r}")
            self.context.builder.declarations[name].data = int(text)
            self.sizes[wanted] = Dim(int(text), name)
            self.context.has_symbols = True
        return self.sizes[wanted]

    def _size(self, info: Any, axis: int) -> int:
        dims, kept = info.type.tensor_type.shape.dim, self.kept.get(info.name)
        if dims[axis].HasField("dim_value") and dims[axis].dim_value >= 0:
            return int(dims[axis].dim_value)
        text = dims[axis].dim_param.strip("?") or (f"{info.name}_dim{axis}" if axis else "batch")
        if kept is not None and kept.ndim == len(dims):
            return self._symbol(text, kept.shape[axis])

        def factor(word: str) -> int:
            is_number = word.isascii() and word.isdigit()
            return (
                int(word) if is_number else self._symbol(word, _default_size(word, axis, len(dims)))
            )

        if not _FORMULA.fullmatch(text):
            return factor(text)
        terms = text.replace(" ", "").split("+")
        return sum(math.prod(map(factor, term.split("*"))) for term in terms)

    def declare(self, info: Any) -> Tensor:
        kind = info.type.tensor_type
        support(info.type.HasField("tensor_type"), f"the input {info.name!r}, which is no tensor")
        support(kind.HasField("shape"), f"the input {info.name!r}, whose rank is not given")
        dtype = dtype_of(kind.elem_type)
        sizes = [self._size(info, axis) for axis in range(len(kind.shape.dim))]
        shape, data = list(map(int, sizes)), self.fixed.get(info.name, self.kept.get(info.name))
        fits = data is not None and (dtype_name(data.dtype), list(np.shape(data))) == (dtype, shape)
        data = data if fits else Source("zeros")  # until `generate`
        name = self.context.builder.declare(
            "input", self.names.get(info.name, info.name), data, Type(dtype, sizes)
        )
        sources = frozenset([] if dtype in FLOATS else [info.name])
        x = Tensor(dtype, shape, info.name, name, sources=sources)
        x.depends_on = frozenset([info.name])
        if info.name in self.fixed:
            x.known, x.is_frozen = data, any(isinstance(size, Dim) for size in sizes)
        elif (count := math.prod(shape)) <= MOST_ELEMENTS:
            x.slots = np.arange(count).reshape(shape) + len(self.declared) * MOST_ELEMENTS
        if not fits:
            self.generated.append(x)
        self.declared[info.name] = x
        return x

    def values_behind(self, x: Tensor, wished: Mapping[int, Any]) -> dict[str, Any]:
        """For the inputs that `x` still waits for. Empty if one of them is large."""
        inputs = [self.declared[name] for name in sorted(x.depends_on) if name not in self.fixed]
        if any(own.slots is None for own in inputs):
            return {}

        def made_up(own: Tensor) -> Any:
            elements = [wished.get(slot, 1) for slot in own.slots.flat]
            return np.reshape(elements, own.shape).astype(numpy_dtype(own.dtype))

        return {
            own.wanted: made_up(own) if own in self.generated else self.kept[own.wanted]
            for own in inputs
        }

    @property
    def chosen(self) -> list[str]:
        """Those of the fixed inputs whose values were made up."""
        return [name for name, data in self.fixed.items() if data is not self.kept.get(name)]

    def check_settings(self) -> None:
        names = [self.context.builder.spell(size) for size in self.sizes.values()]
        for name in self.settings:
            if name not in names:
                raise InputError(f"it has no size {name!r}; it has {', '.join(names) or 'none'}")

    def _generator(self, x: Tensor, seed: int) -> Source:
        limit = self.context.index_limits.get(x.wanted)
        if limit is not None and x.dtype != "bool":
            own = DTYPES[x.dtype]
            most = limit if x.is_float else 2 ** (own.bits - (own.numbers == "SIGNED"))
            low, high = 0, max(min(limit, most), 1)
        elif x.dtype == "bool" or re.search("mask|token_type|segment", x.wanted.lower()):
            low, high = 0, 2
        elif x.is_float:
            return Source("randn", [], {"seed": seed})
        else:
            low, high = (0, 256) if x.dtype.startswith("u") else _SMALL_INTEGERS
        return Source("randint", [low, high], {"seed": seed})

    def generate(self) -> None:
        """Once all their uses are known."""
        for seed, x in enumerate(self.generated, 1):
            declared = self.context.builder.declarations[self.context.name_of(x)]
            declared.data = self._generator(x, seed)

    def notes(self) -> list[str]:
        spell, notes = self.context.builder.spell, []
        if self.generated:
            notes.append(f"made up values for {', '.join(spell(x.name) for x in self.generated)}")
        for name in self.chosen:
            x = self.declared[name]
            notes.append(
                f"took {spell(x.name)} = {spell(x.array.tolist())}, which decides a shape or a path"
            )
        guessed = [
            f"{spell(own)}={int(own)}"
            for own in self.sizes.values()
            if spell(own) not in self.settings
        ]
        if guessed and self.generated:
            notes.append(f"took {', '.join(guessed)}; --set gives other sizes")
        return notes
