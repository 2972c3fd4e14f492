"""One call of the reference as a graph, by which tgdb judges results: core/judge/black_box.c."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from ...builder.graph import Call
from ...builder.terms import Name, Source
from ...errors import UnavailableError
from ...live.link import Header, link
from .. import backends, settings
from ..live.loans import lend
from ..live.truth import with_plain_examples
from ..read.capture import Capture
from ..read.writer import Writer, traced
from . import allowance

_TF32 = settings.product_error(["tf32"])
_MOST_FOR_HOST = 1 << 24  # elements


def _is_explained(with_tf32: Header) -> bool:
    """TF32's errors have one sign, unlike the spread's, so statistics do not count against it. But
    it has the range of f32, and so explains no overflow."""
    if with_tf32["verdict"] != "bug":
        return True
    return not with_tf32["is_certain"] and math.isfinite(float(with_tf32["worst"]["error"]))


class _Lending:
    """The data policy. The graph's inputs are row-major, and nothing writes to them."""

    def __init__(self) -> None:
        self.tensors: list[torch.Tensor] = []

    def keep(self, tensor: torch.Tensor) -> Source:
        self.tensors.append(tensor)
        return Source("lent", [len(self.tensors) - 1])

    def place(self, kept: Mapping[str, Any], path: Path | None) -> Mapping[str, Any]:
        return kept


class _Writer(Writer):
    def _call(self, node: Any, value: Any) -> Any:
        if node.target is not allowance.may_err:
            return super()._call(node, value)
        args = [self.results[node.args[0]], *map(float, node.args[1:])]
        return self.builder.add(Call([Name(node.name)], "tg.may_err", args))[0]


def _where_quickest(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    """The reference works where its tensors lie, and takes seconds to get ready on a GPU."""
    is_small = sum(x.numel() for x in tensors) <= _MOST_FOR_HOST
    return [x.cpu() for x in tensors] if is_small else tensors


def _is_random(node: Any) -> bool:
    return torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())


class Truth:
    def __init__(
        self,
        function: Callable[..., list[torch.Tensor]],
        inputs: Sequence[torch.Tensor],
        working: torch.dtype,
    ) -> None:
        """`function` must not write to its inputs."""
        names = [f"input{place}" for place in range(len(inputs))]
        capture = Capture(function, list(inputs), names, "the reference", [set() for _ in inputs])
        capture.decompositions = allowance.decompositions()
        with with_plain_examples():
            module = traced(capture)
        if drawing := next(filter(_is_random, module.graph.nodes), None):
            raise UnavailableError(f"the reference draws random numbers, in {drawing.target}")
        allowance.allow_other_algorithms(module.graph, working)
        lending = _Lending()
        writer = _Writer(module, capture, list(inputs), lending)
        with torch.no_grad():
            writer.run(*inputs)
        self.text, self.data = writer.builder.text(), lending.tensors
        self.inputs = list(inputs)
        self.course: list[Any] = []  # what it was made from, for its maker
        self.is_on_gpu = writer.declared.is_on_gpu
        self.has_convolution = "convolution" in self.text
        self.has_products = any(word in self.text for word in ("mm.", "mm(", "convolution"))

    def with_inputs(self, inputs: Sequence[torch.Tensor]) -> Truth:
        places = {id(x): place for place, x in enumerate(self.inputs)}
        self.data = [inputs[places[id(x)]] if id(x) in places else x for x in self.data]
        self.inputs = list(inputs)
        return self

    def _product_error(self) -> float:
        """What PyTorch's own settings allow."""
        library = "cuda" if self.is_on_gpu else "mkldnn"
        switches = [f"{library}.matmul.fp32_precision"]
        switches += ["cudnn.conv.fp32_precision"] * (self.has_convolution and self.is_on_gpu)
        return settings.product_error(map(backends.read, switches))

    def _ask(self, results: Sequence[torch.Tensor], product_error: float) -> Header:
        with link().scratch() as folder:
            (folder / "graph.tg").write_text(self.text, errors="replace")
            header: Header = {"event": "trial", "graph": str(folder / "graph.tg")}
            header |= {"first_of_graph": len(results), "product_error": product_error}
            header["tensors"] = [{"output": place} for place in range(len(results))]
            answer = link().tell(header, lend(_where_quickest([*results, *self.data])))
        if "error" in answer:
            raise UnavailableError(answer["error"])
        return dict(answer["trial"])

    def judge(self, results: Sequence[torch.Tensor]) -> Header:
        """The JSON of `diff`, with the wrong `result` by its place, and `is_certain`."""
        found = self._ask(results, self._product_error())
        if found["verdict"] == "bug" and self.is_on_gpu and self.has_products:
            with_tf32 = self._ask(results, max(self._product_error(), _TF32))
            if _is_explained(with_tf32):
                return found | {"verdict": "precision"}
        return found
