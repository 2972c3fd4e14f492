"""Blocks of real size, the faults that are planted in them, and what counts as a change."""

import dataclasses
import math

import numpy as np
import torch
import torch.nn.functional as F
from torch._dynamo.utils import same
from torch._inductor.decomposition import select_decomp_table
from torch.fx.experimental.proxy_tensor import make_fx

DTYPES = {"f32": torch.float32, "f16": torch.half, "bf16": torch.bfloat16}
IMAGES = (8, 16, 64, 64)


def attention(q, k, v):
    return (q @ k.transpose(1, 2) / 8).softmax(-1) @ v


def vocabulary_loss(logits):
    words = torch.arange(len(logits), device=logits.device) * 31001
    return F.cross_entropy(logits.float() * 3, words)


# The function, the shapes of its inputs, and how many of the last ones get a gradient.
BLOCKS = {
    "product": (lambda x, w: x @ w, [(32, 16384), (16384, 32)], 0),
    "linear": (lambda x, w, b: torch.addmm(b, x, w), [(8192, 64), (64, 48), (48,)], 2),
    "sum": (lambda x: x.sum(-1), [(4, 262144)], 0),
    "image-loss": (lambda x, y: F.mse_loss(x.float(), y.float()), [(16, 3, 256, 256)] * 2, 0),
    "vocabulary-loss": (vocabulary_loss, [(4, 128000)], 1),
    "layer-norm": (lambda x, w: F.layer_norm(x, (4096,), w), [(64, 4096), (4096,)], 2),
    "rms-norm": (lambda x, w: F.rms_norm(x, (8192,), w, 1e-6), [(32, 8192), (8192,)], 2),
    "batch-norm": (lambda x, w: F.batch_norm(x, None, None, w, training=True), [IMAGES, (16,)], 2),
    "group-norm": (lambda x, w: F.group_norm(x, 4, w), [IMAGES, (16,)], 1),
    "convolution": (lambda x, w: F.conv2d(x, w, padding=1), [(8, 64, 28, 28), (32, 64, 3, 3)], 1),
    "attention": (attention, [(2, 64, 64), (2, 2048, 64), (2, 2048, 64)], 3),
}

SUMS = ("sum", "mean", "var_mean")
PRODUCTS = ("mm", "addmm", "bmm", "convolution", "convolution_backward")


@dataclasses.dataclass
class Fault:
    """It changes one operand of an op. The tail lies at the end of a dim that is summed over."""

    ops: tuple
    scale: float = 1
    tail: int = 0
    tail_scale: float = 0
    narrows: bool = False  # rounds it to the next narrower dtype
    shift: float = 0


FAULTS = {
    "zero-sum": Fault(SUMS, scale=0),
    "high-sum": Fault(SUMS, scale=1.1),
    "lost-tail": Fault(SUMS, tail=32),
    "lost-term": Fault(SUMS, tail=1),
    "doubled-tail": Fault(SUMS, tail=16, tail_scale=2),
    "lost-tile": Fault(PRODUCTS, tail=16),
    "lost-product-term": Fault(PRODUCTS, tail=1),
    "rounded-operand": Fault(PRODUCTS, narrows=True),
    "wrong-epsilon": Fault(("rsqrt",), shift=1e-2),
    "unbiased-variance": Fault(("rsqrt",), scale=1 + 1 / 4095),
    "rounded-exponent": Fault(("exp",), narrows=True),
}
NARROWER = {torch.float32: "f16", torch.half: "bf16"}


def inputs_of(block, dtype, device):
    """Then comes the gradient that the result gets, if any does."""
    function, shapes, trained = BLOCKS[block]
    generator = torch.Generator().manual_seed(len(block))
    inputs = [torch.randn(shape, generator=generator).to(device, DTYPES[dtype]) for shape in shapes]
    result = function(*(x.to("meta") for x in inputs))
    gradient = torch.randn(result.shape, generator=generator).to(device, result.dtype)
    return inputs + [gradient] * bool(trained)


def step(block, function, inputs):
    """The result, and the gradients."""
    _, shapes, trained = BLOCKS[block]
    given = [x.detach() for x in inputs[: len(shapes)]]
    leaves = [x.requires_grad_() for x in given[len(given) - trained :]]
    result = function(*given)
    return [result.detach(), *(torch.autograd.grad(result, leaves, inputs[-1]) if trained else [])]


def in_basic_ops(block, inputs):
    """Both passes as one graph, decomposed as for Inductor."""
    both = make_fx(lambda *own: step(block, BLOCKS[block][0], own), select_decomp_table())
    module = both(*inputs)
    module.graph.eliminate_dead_code()
    module.recompile()
    return module


def op_of(node):
    return getattr(node.target, "_opname", None)


def summed_dims(node):
    rank = node.args[0].meta["val"].dim()
    return [dim % rank for dim in (node.args[1:] and node.args[1]) or range(rank)]


def place_of(node):
    """The operand that a fault changes, the dim that is summed over, and the count of terms."""
    place = op_of(node) == "addmm"
    shape = node.args[place].meta["val"].shape
    if op_of(node) in SUMS:
        return 0, max(summed_dims(node)), math.prod(shape[dim] for dim in summed_dims(node))
    dim = 1 if op_of(node) == "convolution" else len(shape) - 1
    return int(place), dim, shape[dim] if shape else 1


def victim(graph, fault):
    """The last of the nodes with the most terms that the fault can change, or None."""
    fitting = []
    for node in graph.nodes:
        if op_of(node) in fault.ops:
            place, dim, count = place_of(node)
            x = node.args[place].meta["val"]
            is_long = not fault.tail or x.shape[dim] > fault.tail
            if x.is_floating_point() and is_long and (x.dtype in NARROWER or not fault.narrows):
                fitting.append((count, len(fitting), node))
    return max(fitting)[-1] if fitting else None


def _serial_sum(x, dims, keepdim=False):
    rows = x.float().movedim(dims, list(range(-len(dims), 0))).flatten(-len(dims))
    total = torch.from_numpy(np.cumsum(rows.numpy(), -1, dtype=np.float32)[..., -1].copy())
    kept = [1 if dim in dims else size for dim, size in enumerate(x.shape)]
    return total.reshape(kept) if keepdim else total


def _serial_product(a, b):
    total = torch.zeros(*a.shape[:-1], b.shape[-1])
    for column, row in zip(a.float().unbind(-1), b.float().unbind(-2)):
        total += column.unsqueeze(-1) * row.unsqueeze(-2)
    return total


class Serial(torch.fx.Interpreter):
    """Adds up each sum and each matrix product term by term, in f32."""

    def run_node(self, node):
        usual, op = super().run_node(node), op_of(node)
        args, keywords = self.fetch_args_kwargs_from_env(node)
        if op in ("mm", "bmm", "addmm"):
            return (_serial_product(*args[-2:]) + (args[0] if op == "addmm" else 0)).to(usual.dtype)
        if op not in SUMS or not args[0].is_floating_point():
            return usual
        dims, count = summed_dims(node), place_of(node)[2]
        total = _serial_sum(args[0], dims, True)
        if op != "var_mean":
            return (total / (count if op == "mean" else 1)).to(usual).view_as(usual)
        squares = _serial_sum((args[0] - total / count).square(), dims)
        both = squares / (count - keywords["correction"]), total / count
        return [own.to(other).view_as(other) for own, other in zip(both, usual)]


class Yardstick:
    """What one block's results are held against."""

    def __init__(self, block, inputs):
        function, on_host = BLOCKS[block][0], [x.cpu() for x in inputs]
        self.eager = [x.cpu() for x in step(block, function, inputs)]
        module = in_basic_ops(block, on_host)
        self.exact = Exact(module).run(*(x.double() for x in on_host))
        self.serial_errors = self._errors(Serial(module).run(*on_host))

    def _errors(self, results):
        pairs = zip(results, self.exact)
        return [(x.double() - y).abs().nan_to_num(math.inf).max().item() for x, y in pairs]

    def row(self, results):
        """A fault counts if it adds more than the serial sums' error to as much of the kernel's."""
        results = [x.cpu() for x in results]
        try:
            torch.testing.assert_close(results, self.eager, equal_nan=True)
            is_close = True
        except AssertionError:
            is_close = False
        is_same = same(self.eager, results, self.exact, equal_nan=True, log_error=lambda *_: None)
        pairs = zip(self._errors(results), self.serial_errors)
        ratio = max(own / max(serial, 1e-300) for own, serial in pairs)
        return {
            "counts": ratio > 2,
            "ratio": ratio,
            "assert_close": not is_close,
            "same": not is_same,
        }


class Exact(torch.fx.Interpreter):
    """Keeps every float in f64."""

    def call_function(self, target, args, kwargs):
        def widened(x):
            return torch.float64 if isinstance(x, torch.dtype) and x.is_floating_point else x

        return target(*map(widened, args), **{key: widened(x) for key, x in kwargs.items()})
