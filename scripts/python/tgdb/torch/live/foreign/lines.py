"""A call of somebody else's kernel, as lines of the graph that is judged."""

from __future__ import annotations

import dataclasses
from typing import Any

import torch

from ....builder.graph import Call
from ....builder.terms import Name, Word
from ...read.writer import Writer
from ...tensors import dtype_name
from ..buffers import Buffer
from .eager import Outcome, Product, is_still_empty


class KernelLines:
    """A copy of each operand, and each product as eager gave it. `shown` has the real ones."""

    def __init__(self, writer: Writer, outcome: Outcome, origin: tuple[str, int] | None) -> None:
        self.writer, self.name, self.origin = writer, outcome.name, origin
        self.shown: dict[Name, Buffer] = {}
        self.operands: list[Name] = []
        self.results: list[Name] = []
        for node, real in outcome.operands if outcome.call and not outcome.call.has_passed else []:
            if not is_still_empty(node, outcome.node):
                name = self._line("clone", writer.results[node], wanted=f"{self.name}_operand")
                self._show(name, real, writer.env[node])
                self.operands.append(name)
        for product in outcome.products:
            name = self._expected(product)
            if product.real:
                self._show(name, product.real, product.tensor)
            if product.operand:
                self._line("copy_", writer.results[product.operand], name)
            else:
                self.results.append(name)

    def _line(self, op: str, *args: Any, wanted: str = "", **keywords: Any) -> Name:
        call = Call([Name(wanted or f"{self.name}_{op}")], op, args, keywords, origin=self.origin)
        return self.writer.builder.add(call)[0]

    def _show(self, name: Name, real: Buffer, like: torch.Tensor) -> None:
        fits = real.tensor.numel() == like.numel()
        tensor = real.tensor.reshape(like.shape) if fits else real.tensor
        self.shown[name] = dataclasses.replace(real, tensor=tensor)

    def _expected(self, product: Product) -> Name:
        """A zero that is known only to a rounding of f64, once scaled, gives it its bound."""
        declare = self.writer.declared.tensor
        eager = declare("input", f"{self.name}_eager", product.expected)
        if product.error is None or not product.error.any():
            return self._line("clone", eager, wanted=self.name)
        scale = declare(
            "input", f"{self.name}_scale", product.error / torch.finfo(torch.float64).eps
        )
        two = self._line("full", [], 2.0, dtype=Word("f64"))
        zero = self._line("sub", self._line("sqrt", two), self._line("sqrt", two))
        loose = self._line("sub", eager, self._line("mul", scale, zero))
        dtype = Word(dtype_name(product.expected.dtype))
        return self._line("_to_copy", loose, wanted=self.name, dtype=dtype)
