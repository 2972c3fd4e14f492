"""Each kernel with its reference, the inputs that its author would try, and its faults."""

import dataclasses
import functools
from collections.abc import Callable

import rows
import streams
import tiles
import torch

DTYPES = {"f32": torch.float32, "f16": torch.half, "bf16": torch.bfloat16}
LABELS = "labels"  # in place of a shape


@dataclasses.dataclass
class Case:
    kernel: Callable
    reference: Callable
    shapes: list
    trains: bool
    dtype: str
    fault: str

    def __str__(self):
        what = f"{self.kernel.__name__}{' with gradients' * self.trains}"
        return f"{what}, {self.dtype}: {self.fault or 'right'}"

    def function(self):
        return functools.partial(self.kernel, fault=self.fault)

    def inputs(self, device):
        torch.manual_seed(0)
        return [self._input(shape, device) for shape in self.shapes]

    def _input(self, shape, device):
        if shape is LABELS:
            count, classes = self.shapes[0]
            labels = torch.randint(classes, [count], device=device)
            return labels.masked_fill(torch.arange(count, device=device) % 128 == 5, -100)
        return torch.randn(shape).to(device, DTYPES[self.dtype]).requires_grad_(self.trains)


def family(kernel, reference, shapes, faults=(), trains=False):
    """The right kernel in each dtype, and then one for each "DTYPE FAULT"."""
    wrong = [x.split(" ", 1) for x in faults]
    variants = [*((dtype, "") for dtype in DTYPES), *wrong]
    return [Case(kernel, reference, shapes, trains, *variant) for variant in variants]


ROWS, WEIGHT, HEADS = (1024, 1024), (1024,), [(2, 8, 256, 64)] * 3
FACTORS = [(512, 1024), (1024, 512)]

CASES = [
    *family(
        rows.whole_row_softmax,
        rows.softmax_reference,
        [ROWS],
        [
            "f32 subtracts no maximum",
            "f16 pads with 0",
            "bf16 caps its block",
            "f32 ignores the row stride",
        ],
    ),
    *family(
        rows.online_softmax,
        rows.softmax_reference,
        [ROWS],
        ["bf16 does not rescale its sum", "f16 starts its maximum at 0"],
    ),
    *family(
        rows.log_softmax, rows.log_softmax_reference, [ROWS], ["f32 takes the log of the softmax"]
    ),
    *family(
        rows.trained_softmax,
        rows.softmax_reference,
        [ROWS],
        ["f16 sums one tile in backward", "f32 takes the gradient as contiguous"],
        trains=True,
    ),
    *family(
        rows.layer_norm,
        rows.layer_norm_reference,
        [ROWS, WEIGHT, WEIGHT],
        [
            "f32 takes the variance in one pass",
            "bf16 divides by n - 1",
            "f16 counts its padding",
            "bf16 centres its padding",
        ],
    ),
    *family(rows.welford_layer_norm, rows.layer_norm_reference, [ROWS, WEIGHT, WEIGHT]),
    *family(
        rows.rms_norm,
        rows.rms_norm_reference,
        [ROWS, WEIGHT],
        ["f16 squares in f16", "f32 adds eps after the root", "bf16 has eps 1e-5"],
    ),
    *family(
        rows.rms_norm,
        rows.rms_norm_reference,
        [ROWS, WEIGHT],
        ["f32 adds to dw without atomics", "bf16 leaves w out of a sum", "f16 does not clear dw"],
        trains=True,
    ),
    *family(
        rows.cross_entropy,
        rows.cross_entropy_reference,
        [(256, 4096), LABELS],
        [
            "bf16 counts ignored rows",
            "f32 drops the last tile",
            "f16 gives ignored rows a gradient",
            "f32 takes the arriving gradient for 1",
            "bf16 keeps the gradient in its input",
        ],
        trains=True,
    ),
    *family(
        tiles.product,
        tiles.product_reference,
        FACTORS,
        [
            "bf16 drops the tail of K",
            "f16 does not mask K",
            "f16 accumulates in 16 bits",
            "bf16 accumulates in 16 bits",
            "f32 rounds its operands to bf16",
            "f32 stores whole tiles",
            "bf16 takes b as contiguous",
        ],
    ),
    *family(
        tiles.tuned_product, tiles.product_reference, FACTORS, ["f16 has one wrong configuration"]
    ),
    *family(tiles.tf32_product, tiles.product_reference, FACTORS)[:1],
    *family(tiles.split_product, tiles.product_reference, FACTORS, ["f32 stores each part"]),
    *family(
        tiles.trained_product,
        tiles.product_reference,
        FACTORS,
        ["bf16 reshapes for a transpose"],
        trains=True,
    ),
    *family(
        tiles.attention,
        tiles.attention_reference,
        HEADS,
        [
            "bf16 attends to its padding",
            "f16 does not rescale its output",
            "f32 scales by its padded width",
            "f32 keeps its scores in f16",
        ],
    ),
    *family(
        tiles.causal_attention,
        tiles.causal_attention_reference,
        HEADS,
        ["bf16 sees the next key", "f32 masks with -10000"],
    ),
    *family(
        streams.gelu,
        streams.gelu_reference,
        [ROWS],
        ["f32 is the tanh form", "f16 stores one element more", "bf16 rounds its grid down"],
    ),
    *family(
        streams.swiglu,
        streams.swiglu_reference,
        [ROWS, ROWS],
        ["f16 overflows exp", "bf16 holds the sigmoid constant"],
        trains=True,
    ),
    *family(
        streams.rotary,
        streams.rotary_reference,
        [(32, 256, 128)],
        [
            "bf16 holds positions in bf16",
            "f32 holds its rates in f16",
            "f16 works in place",
            "bf16 turns the same way back",
        ],
        trains=True,
    ),
    *family(
        streams.cumsum,
        streams.cumsum_reference,
        [ROWS],
        ["bf16 carries one tile", "f32 carries in f16"],
    ),
    *family(streams.cummax, streams.cummax_reference, [ROWS], ["f16 starts at -100"]),
    *family(
        streams.decay,
        streams.decay_reference,
        [(48, 16384)],
        ["bf16 forgets its state every 64 steps"],
    ),
]
