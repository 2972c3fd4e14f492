"""One pass through one graph as a message for tgdb, which core/io/program.c reads."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ...live import link
from ...live.link import Header
from .. import backends, settings
from ..subclasses import first_part, is_wrapper
from ..tensors import as_tensor, same_bits, storage_key
from .buffers import Buffer, copied, in_each_order
from .listing import Listing, listing_of
from .loans import as_rows
from .matching import Matcher, Pairing, Plan
from .runs import Place
from .truth import Truth

Message = tuple[Header, list[torch.Tensor]]

_PLANS_KEPT = 4  # for each trace


@dataclasses.dataclass
class Results:
    """What the compiled code gave."""

    outputs: list[Buffer | None]
    changed: Sequence[Buffer | None] | None = None  # by input; None if they were not looked at
    owners: list[int] | None = None  # by output: input k is k, and output k is -1 - k


def as_result(value: Any, writers: dict[Any, Buffer], copies: bool = False) -> Buffer | None:
    """With the kernel that last wrote its memory. `writers` is from last_writers."""
    if value is None:
        return None
    tensor = as_tensor(value).detach()
    last = writers.get(storage_key(first_part(tensor)))
    kernel = last.kernel if last else ""
    if is_wrapper(tensor):
        return Buffer(kernel, tensor.clone())
    if not copies:
        return Buffer(kernel, tensor)
    if last and last.tensor.device == tensor.device and last.tensor.numel() == tensor.numel():
        same = last.tensor.view(tensor.shape)
        if same_bits(same, tensor):
            return Buffer(kernel, same)
    return copied(kernel, tensor)


def last_writers(buffers: Sequence[Buffer]) -> dict[Any, Buffer]:
    return {buffer.memory: buffer for buffer in buffers if buffer.memory}


def product_error(truth: Truth) -> float:
    """cuDNN's convolutions use TF32 by default."""
    on_gpu = truth.trace.is_on_gpu
    switches = [f"{'cuda' if on_gpu else 'mkldnn'}.matmul.fp32_precision"]
    if truth.trace.has_convolution:
        switches.append(f"{'cudnn' if on_gpu else 'mkldnn'}.conv.fp32_precision")
    return settings.product_error(map(backends.read, switches))


def _is_library_result(place: Place, buffer: Buffer) -> bool:
    """A cheap op after the call may only happen to have the same numbers."""
    op = place[0].target
    is_cheap = torch.Tag.pointwise in op.tags or op is torch.ops.aten._to_copy.default
    return buffer.is_from_library() and not is_cheap


class Recording:
    """The buffers are paired as they were in the trace's last call with the same kernels, until
    tgdb doubts that. Then, and in the first call, eager runs the trace."""

    def __init__(self, truth: Truth, buffers: list[Buffer], results: Results, folder: Path) -> None:
        self.truth, self.results, self.folder = truth, results, folder
        self.buffers = in_each_order(buffers)
        self.all_results = [*results.outputs, *(results.changed or [])]
        self.key = (
            *((x.kernel, x.origin, x.tensor.dtype, x.tensor.shape) for x in self.buffers),
            *(x and (x.tensor.dtype, x.tensor.shape) for x in self.all_results),
        )
        self.places: dict[str, Place] = {}  # of the values in the last message, by name
        self.doubted: Plan | None = None
        self.mistaken: set[Place] = set()
        self.has_unseen_kernel = False
        self.listing: Listing | None = None  # of the last message
        self.paired: dict[Place, Buffer] = {}  # in the same

    def message(self) -> Message:
        plans = self.truth.trace.plans
        if self.key in plans:
            with contextlib.suppress(RuntimeError, IndexError):  # eager trips over a wrong pair
                pairing = plans[self.key].pairing(self.buffers, self.all_results)
                header, data = self._describe(pairing)
                return header | {"is_paired_as_before": True}, data
        pairing = Matcher(self.truth, self.buffers, self.all_results).pair()
        if not pairing.far_results:
            plans[self.key] = Plan(pairing, self.buffers)
            for key in list(plans)[:-_PLANS_KEPT]:
                del plans[key]
        elif self.doubted:
            self.doubted.fill_gaps(pairing, self.buffers)
        return self._describe(pairing)

    def pairs_as_before(self) -> bool:
        """Without the judge. A buffer that once held two equal values counts as the first."""
        plan, self.listing = self.truth.trace.plans.get(self.key), self.truth.trace.last_listing
        if not plan or not self.listing or plan.path:
            return False
        pairing = plan.pairing(self.buffers, self.all_results)
        firsts = {pairing.guessed[k]: k for k in reversed(plan.shapes) if k in pairing.guessed}
        self.paired = {place: buffer for buffer, place in firsts.items()} | pairing.sure
        return True

    def is_settled_by(self, answer: Header) -> bool:
        """If not, tgdb wants another message."""
        plans = self.truth.trace.plans
        for name in answer.get("dropped", []) if self.key in plans else []:
            plans[self.key].guessed.pop(self.places[name], None)
        if answer.get("pairs_again"):
            self.doubted = plans.pop(self.key)
            return False
        # What eager has given such a kernel must be what the judge has accepted.
        dropped = answer.get("dropped", []) if self.has_unseen_kernel else []
        self.mistaken.update(self.places[name] for name in dropped)
        return not dropped

    def _outputs(self, listing: Listing) -> list[tuple[Header, torch.Tensor]]:
        shown = []
        for number, output in enumerate(self.results.outputs):
            label: Header = {"output": number}
            if self.results.owners:
                owner = self.results.owners[number]
                label["owner"] = listing.inputs[owner] if owner >= 0 else owner
            shown += [(label, output.tensor)] if output else []
        return shown

    def _around_kernels(self, listing: Listing) -> list[tuple[Header, torch.Tensor]]:
        shown: list[tuple[Header, torch.Tensor]] = []
        for number, name in listing.operands.items():
            owner = {"owner": -1 - number} if self.results.owners else {}
            shown.append(({"output": number} | owner, listing.shown[name].tensor))
        for name, buffer in listing.shown.items():
            label = {"value": name, "kernel": buffer.kernel or None, "is_read_as_stored": True}
            shown.append((label, buffer.tensor))
        return shown

    def _values(self, listing: Listing, pairing: Pairing) -> list[tuple[Header, torch.Tensor]]:
        """What a forward pass has neither saved nor got from a library, its backward pass may
        compute again with other roundings."""
        shown = []
        for place, buffer in (pairing.guessed | pairing.sure).items():
            is_as_stored = buffer.is_saved or _is_library_result(place, buffer)
            if (is_as_stored or not buffer.has_passed) and (name := listing.name_of(place)):
                label: Header = {"value": name, "kernel": buffer.kernel or None}
                flags = {"is_guessed": place not in pairing.sure, "has_passed": buffer.has_passed}
                flags["is_read_as_stored"] = is_as_stored
                label |= {flag: True for flag, is_set in flags.items() if is_set}
                shown.append((label, buffer.tensor.reshape(pairing.shapes[place])))
                self.places[name] = place
        return shown

    def _finals(self, listing: Listing) -> list[tuple[Header, torch.Tensor]]:
        given = enumerate(self.results.changed or [])
        changed = {place: now.tensor for place, now in given if now and listing.inputs[place]}
        roots = listing.roots_of(changed, self.truth)
        return [
            ({"input": listing.inputs[place], "is_whole": place in roots}, roots.get(place, now))
            for place, now in changed.items()
        ]

    def _describe(self, pairing: Pairing) -> Message:
        pairing.guessed = {k: x for k, x in pairing.guessed.items() if k not in self.mistaken}
        self.paired = pairing.guessed | pairing.sure
        listing = self.listing = listing_of(self.truth, pairing.tensors())
        self.truth.trace.last_listing = listing if link.settings().recording else None
        self.has_unseen_kernel = listing.has_unseen_kernel
        shown = self._outputs(listing) + self._around_kernels(listing)
        shown += self._values(listing, pairing)
        finals = self._finals(listing)
        header: Header = {"event": "recording", "graph": listing.write(self.folder)}
        header |= {"lines": listing.lines, "shows_all_stored": True, "path": pairing.path}
        header["tensors"] = [label for label, _ in shown]
        header["changed"] = None if self.results.changed is None else [x for x, _ in finals]
        header["product_error"] = product_error(self.truth)
        header["lacks_cudnn"] = not backends.read("cudnn.enabled")
        header["first_of_graph"] = len(shown) + len(finals)
        return header, [*(as_rows(x) for _, x in shown + finals), *listing.data(self.truth)]
